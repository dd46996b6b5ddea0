% The first row comes without the wait for all the others.
revisor_complete(Names, Values) :-
    columns(Table, Columns),
    maplist(chosen(Names, Values), Columns, Row),
    findall(Row, once(revisor_first(Table, Columns, Row)), [First]),
    (   Row = First
    ;   legal(Table, Row), Row \= First
    ),
    values(Names, Values).

% Where the table is a join, each step chooses one value, and then sees whether its relations still have a row.
revisor_first(Table, Names, Row) :-
    (   revisor_steps(Row, Steps)
    ->  (   allows(Table, Row), values(Names, Row)
        ;   \+ \+ maplist(revisor_may_hold, Steps),
            maplist(revisor_step, Steps), values(Names, Row), \+ excludes(Table, Row)
        )
    ;   matches(Table, Names, Row)
    ).

revisor_may_hold(step(_, Value, Relations)) :-
    (   var(Value)
    ->  true
    ;   \+ ( member(Relation, Relations), \+ relation(Relation) )
    ).

revisor_step(step(Name, Value, Relations)) :-
    values([Name], [Value]),
    revisor_may_hold(step(Name, Value, Relations)).
