% A compact table has the rows that it `allows`, and those that its program `derives` unless it `excludes` them.
% A clause of a program may call invented and background relations, by `holds`.

revisor_derived(Table, Names, Row) :-
    revisor_compact(Table, Row, Before, After),
    (   ground(Row)
    ->  values(Names, Row), \+ excludes(Table, Row), derives(Table, Row)
    ;   revisor_each(Before), derives(Table, Row), revisor_each(After),
        values(Names, Row), \+ excludes(Table, Row)
    ).

revisor_each([]).
revisor_each([Goal|Goals]) :-
    call(Goal),
    revisor_each(Goals).

holds(Relation) :-
    revisor_once(Relation, relation(Relation)).

except(Name, Value, Others) :-
    values([Name], [Value]),
    \+ memberchk(Value, Others).

from_to(Name, Value, Ranges) :-
    values([Name], [Value]),
    once(( member(First-Last, Ranges), at_most(First, Value), at_most(Value, Last) )).

less(A, B) :-
    revisor_number(A, X), revisor_number(B, Y), X < Y.

at_most(A, B) :-
    revisor_number(A, X), revisor_number(B, Y), X =< Y.

% Without its dashes, a date is a number too.
revisor_number(Atom, Number) :-
    atom_codes(Atom, [First|Codes]),
    findall(Code, (member(Code, Codes), Code =\= 0'-), Others),
    catch(number_codes(Number, [First|Others]), _, fail).
