% Rules written by revisor. Every value is an atom, and `_` in a rule is any value.
%
%   legal(?Table, ?Row)       Row is a legal row of Table. Each comes once.
%   columns(?Table, ?Names)   The attributes at the places of a row.
%   legal_variant(?Values)    These values are admitted, or every table holds its row of them.
%   options(+Choices, -Options)   For choices Name-Value, each Name-Values that can still be chosen.
%   admitted(?Values)         A variant that is legal as an exception of the product.
%   attributes(?Names)        The attributes at the places of a variant.
%   value(?Name, ?Value)      The domains.

:- use_module(library(assoc)).
:- use_module(library(lists)).

legal(Table, Row) :-
    columns(Table, Names),
    same_length(Names, Row),
    revisor_once(Row, matches(Table, Names, Row)).

admitted(Values) :-
    attributes(Names),
    same_length(Names, Values),
    revisor_once(Values, (admits(Values), values(Names, Values))).

legal_variant(Values) :-
    admitted(Values).
legal_variant(Values) :-
    attributes(Names),
    same_length(Names, Values),
    (   ground(Values)
    ->  revisor_join(Names, Values)
    ;   revisor_complete(Names, Values)
    ).

options(Choices, Options) :-
    attributes(Names),
    \+ ( member(Name-_, Choices), \+ memberchk(Name, Names) ),
    maplist(revisor_choice(Choices), Names, Values),
    findall(Place-[Value], (admitted(Values), nth0(Place, Values, Value)), Admitted),
    revisor_possible(Names, Values, Regular),
    append(Admitted, Regular, Leaves),
    keysort(Leaves, [First|Others]),
    revisor_options(Names, Values, 0, [First|Others], Options).

revisor_choice(Choices, Name, Value) :-
    findall(Chosen, member(Name-Chosen, Choices), All),
    maplist(=(Value), All).

% Each leaf has the place of an attribute, and some values that it can take.
revisor_options([], [], _, _, []).
revisor_options([Name|Names], [Chosen|Values], Place, Leaves, [Name-Possible|Options]) :-
    revisor_sets(Leaves, Place, Sets, Rest),
    (   nonvar(Chosen)
    ->  revisor_union(Name, [[Chosen]], Possible)
    ;   revisor_union(Name, Sets, Possible)
    ),
    Next is Place + 1,
    revisor_options(Names, Values, Next, Rest, Options).

revisor_sets(Leaves, Place, Sets, Rest) :-
    (   Leaves = [Place-Set|Others]
    ->  Sets = [Set|More],
        revisor_sets(Others, Place, More, Rest)
    ;   Sets = [],
        Rest = Leaves
    ).

revisor_listed(Name, Sets, Values) :-
    findall(Value-Name, (member(Set, Sets), member(Value, Set)), Pairs),
    sort(Pairs, Sorted),
    list_to_assoc(Sorted, Possible),
    findall(Value, (value(Name, Value), get_assoc(Value, Possible, _)), Values).

revisor_join(Names, Values) :-
    findall(Table, (columns(Table, _), \+ revisor_constraint(Table)), Tables),
    maplist(holds(Names, Values), Tables),
    revisor_settle(Names, Values).

revisor_once(Row, Goal) :-
    (   ground(Row)
    ->  once(Goal)
    ;   term_variables(Row, Open),
        revisor_chain(Open, Key),
        setof(Key, Goal, Keys),
        member(Key, Keys)
    ).

% Scryer sorts lists of one-letter atoms wrongly, so they are sorted as other terms.
revisor_chain([], end).
revisor_chain([Value|Values], link(Value, Chain)) :-
    revisor_chain(Values, Chain).

matches(Table, Names, Row) :-
    (   revisor_forbids(Table)
    ->  values(Names, Row), \+ forbids(Table, Row)
    ;   allows(Table, Row), values(Names, Row)
    ;   revisor_derived(Table, Names, Row)
    ).

holds(Names, Values, Table) :-
    columns(Table, Columns),
    maplist(chosen(Names, Values), Columns, Row),
    legal(Table, Row).

chosen([Name|Names], [Value|Values], Column, Chosen) :-
    (   Name == Column
    ->  Chosen = Value
    ;   chosen(Names, Values, Column, Chosen)
    ).

values([], []).
values([Name|Names], [Value|Values]) :-
    (   nonvar(Value)
    ->  once(value(Name, Value))
    ;   value(Name, Value)
    ),
    values(Names, Values).

