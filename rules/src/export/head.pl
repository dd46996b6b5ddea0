% Rules written by revisor. Every value is an atom, and `_` in a rule is any value.
%
%   legal(?Table, ?Row)       Row is a legal row of Table. Each comes once.
%   columns(?Table, ?Names)   The attributes at the places of a row.
%   legal_variant(?Values)    Every table holds its row of these values.
%   attributes(?Names)        The attributes at the places of a variant.
%   value(?Name, ?Value)      The domains.

:- use_module(library(lists)).

legal(Table, Row) :-
    columns(Table, Names),
    (   ground(Row)
    ->  once(matches(Table, Names, Row))
    ;   setof(Row, matches(Table, Names, Row), Rows),
        member(Row, Rows)
    ).

legal_variant(Values) :-
    attributes(Names),
    same_length(Names, Values),
    findall(Table, columns(Table, _), Tables),
    maplist(holds(Names, Values), Tables),
    values(Names, Values).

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

