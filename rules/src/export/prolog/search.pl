% With no plan, each option is found by a variant that has it.
revisor_possible(Names, Values, Leaves) :-
    findall(Place-Value, (nth0(Place, Names, Name), nth0(Place, Values, Value), values([Name], [Value])), Wanted),
    revisor_witnesses(Wanted, Names, Values, Leaves).

revisor_witnesses([], _, _, []).
revisor_witnesses([Place-Value|Wanted], Names, Values, Leaves) :-
    (   findall(Values, (nth0(Place, Values, Value), once(revisor_complete(Names, Values))), [Witness])
    ->  findall(At-[Own], nth0(At, Witness, Own), Found),
        append(Found, More, Leaves),
        findall(At-Other, (member(At-Other, Wanted), \+ memberchk(At-[Other], Found)), Left)
    ;   Leaves = More,
        Left = Wanted
    ),
    revisor_witnesses(Left, Names, Values, More).
