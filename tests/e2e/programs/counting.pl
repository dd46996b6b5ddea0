% The mean number of clauses that a query tries. Clauses are fetched with open heads, so that each failed one counts.

mean(Mean) :-
    columns(_, Names),
    findall(Count, (values(Names, Row), attempts(Row, Count)), Counts),
    sum_list(Counts, Sum), length(Counts, Size), Mean is Sum / Size.

attempts(Row, Count) :-
    run(((allows(t, Row) ; excludes(t, Row)) ; derives(t, Row)), _, Count).

run((A, B), Holds, Count) :- !, next(A, true, B, Holds, Count).
run((A ; B), Holds, Count) :- !, next(A, false, B, Holds, Count).
run(\+ A, Holds, Count) :- !, run(A, Own, Count), ( Own == true -> Holds = false ; Holds = true ).
run(holds(Relation), Holds, Count) :- !, run(relation(Relation), Holds, Count).
run(Goal, Holds, Count) :-
    open_head(Goal, Head), !,
    findall(Head-Body, (clause(Head, Body), Body \== fail), Clauses),
    first(Clauses, Goal, Holds, Count).
run(Goal, Holds, 0) :- ( call(Goal) -> Holds = true ; Holds = false ).

next(A, GoesOn, B, Holds, Count) :-
    run(A, Own, First),
    ( Own == GoesOn -> run(B, Holds, Second), Count is First + Second ; Holds = Own, Count = First ).

open_head(allows(_, _), allows(_, _)).
open_head(excludes(_, _), excludes(_, _)).
open_head(derives(_, _), derives(_, _)).
open_head(relation(Call), relation(Open)) :- functor(Call, Name, Arity), functor(Open, Name, Arity).

first([], _, false, 0).
first([Head-Body|Clauses], Goal, Holds, Count) :-
    ( Head = Goal -> run(Body, Own, Inner) ; Own = false, Inner = 0 ),
    ( Own == true -> Holds = true, Rest = 0 ; first(Clauses, Goal, Holds, Rest) ),
    Count is 1 + Inner + Rest.
