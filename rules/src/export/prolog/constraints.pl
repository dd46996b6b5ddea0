revisor_constraint(Name) :-
    constraint(Name, _, _).

% Each value is tested as soon as it is chosen. One that is still open matches only `_`.
revisor_settle(Names, Values) :-
    maplist(revisor_pair, Names, Values, Pairs),
    list_to_assoc(Pairs, Variant),
    maplist(revisor_choose(Variant), Names, Values).

revisor_pair(Name, Value, Name-Value).

revisor_choose(Variant, Name, Value) :-
    values([Name], [Value]),
    \+ (   revisor_names(Name, Constraint),
           columns(Constraint, Columns),
           maplist(revisor_so_far(Variant), Columns, Row),
           forbids(Constraint, Row)
       ).

revisor_so_far(Variant, Name, Value) :-
    get_assoc(Name, Variant, Own),
    (   var(Own)
    ->  Value = open(Name)
    ;   Value = Own
    ).

revisor_whole(Row) :-
    \+ member(open(_), Row).
