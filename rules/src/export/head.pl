% Rules written by revisor. Every value is an atom, and `_` in a rule is any value.
%
%   legal(?Table, ?Row)       Row is a legal row of Table. Each comes once.
%   columns(?Table, ?Names)   The attributes at the places of a row.
%   legal_variant(?Values)    These values are admitted, or every table holds its row of them.
%   admitted(?Values)         A variant that is legal as an exception of the product.
%   attributes(?Names)        The attributes at the places of a variant.
%   value(?Name, ?Value)      The domains.

:- use_module(library(lists)).

legal(Table, Row) :-
    columns(Table, Names),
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
    findall(Table, (columns(Table, _), \+ revisor_constraint(Table)), Tables),
    maplist(holds(Names, Values), Tables),
    revisor_settle(Names, Values).

revisor_once(Row, Goal) :-
    (   ground(Row)
    ->  once(Goal)
    ;   setof(Row, Goal, Rows),
        member(Row, Rows)
    ).

matches(Table, Names, Row) :-
    (   revisor_forbids(Table)
    ->  values(Names, Row), \+ forbids(Table, Row)
    ;   allows(Table, Row), values(Names, Row)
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

