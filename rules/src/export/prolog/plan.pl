% Partial variants are completed by the product's plan, which has no dead ends. A node is one of its branches, and a
% branch is all of its leaves and nodes. A leaf has the place of an attribute, and the values that it may take there.

revisor_complete(_, Values) :-
    revisor_state(Values, State),
    revisor_fits(0, State, yes),
    revisor_pick(State, 0).

revisor_possible(_, Values, Leaves) :-
    revisor_state(Values, State),
    revisor_visit(State, 0, [], Leaves).

% The values by their places and, for each node, whether it fits them and whether it has been visited.
revisor_state(Values, state(Variant, Fitting, Visited)) :-
    revisor_array(Values, Variant),
    revisor_nodes(Count),
    length(Answers, Count),
    revisor_array(Answers, Fitting),
    length(Marks, Count),
    revisor_array(Marks, Visited).

% A term has too few arguments for an array, so this is one of rows of 200.
revisor_array(Items, Array) :-
    revisor_rows(Items, Rows),
    Array =.. [array|Rows].

revisor_rows(Items, [Row|Rows]) :-
    length(Own, 200),
    (   append(Own, Rest, Items)
    ->  revisor_rows(Rest, Rows)
    ;   append(Items, _, Own),
        Rows = []
    ),
    Row =.. [row|Own].

revisor_item(Place, Array, Item) :-
    Line is Place // 200 + 1,
    Column is Place mod 200 + 1,
    arg(Line, Array, Row),
    arg(Column, Row, Item).

% These answer yes or no and never fail, which would undo what they have noted.
revisor_fits(Node, State, Fits) :-
    arg(2, State, Fitting),
    revisor_item(Node, Fitting, Known),
    (   var(Known)
    ->  revisor_node(Node, Branches),
        revisor_any(Branches, State, Known)
    ;   true
    ),
    Fits = Known.

revisor_any([], _, no).
revisor_any([Branch|Branches], State, Fits) :-
    revisor_branch(Branch, State, Own),
    (   Own == yes
    ->  Fits = yes
    ;   revisor_any(Branches, State, Fits)
    ).

revisor_branch(Leaves-Nodes, State, Fits) :-
    arg(1, State, Variant),
    (   revisor_agree(Leaves, Variant)
    ->  revisor_all(Nodes, State, Fits)
    ;   Fits = no
    ).

revisor_all([], _, yes).
revisor_all([Node|Nodes], State, Fits) :-
    revisor_fits(Node, State, Own),
    (   Own == no
    ->  Fits = no
    ;   revisor_all(Nodes, State, Fits)
    ).

revisor_agree([], _).
revisor_agree([Place-Set|Leaves], Variant) :-
    revisor_item(Place, Variant, Value),
    (   var(Value)
    ->  true
    ;   revisor_in(Set, Value)
    ),
    revisor_agree(Leaves, Variant).

revisor_in(within(Name, Ranges), Value) :-
    within(Name, Value, Ranges).
revisor_in([First|Others], Value) :-
    (   var(Value)
    ->  member(Value, [First|Others])
    ;   memberchk(Value, [First|Others])
    ).

revisor_pick(State, Node) :-
    revisor_node(Node, Branches),
    member(Leaves-Nodes, Branches),
    revisor_branch(Leaves-Nodes, State, Fits),
    Fits == yes,
    arg(1, State, Variant),
    maplist(revisor_take(Variant), Leaves),
    maplist(revisor_pick(State), Nodes).

revisor_take(Variant, Place-Set) :-
    revisor_item(Place, Variant, Value),
    revisor_in(Set, Value).

revisor_visit(State, Node, Before, After) :-
    arg(3, State, Visited),
    revisor_item(Node, Visited, Mark),
    (   var(Mark)
    ->  Mark = yes,
        revisor_node(Node, Branches),
        foldl(revisor_gather(State), Branches, Before, After)
    ;   After = Before
    ).

revisor_gather(State, Leaves-Nodes, Before, After) :-
    revisor_branch(Leaves-Nodes, State, Fits),
    (   Fits == yes
    ->  append(Leaves, Before, Own),
        foldl(revisor_visit(State), Nodes, Own, After)
    ;   After = Before
    ).
