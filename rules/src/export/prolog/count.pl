% The tests that hold weigh more than Most. Each comes after its weight.
revisor_over(Most, _) :-
    Most < 0, !.
revisor_over(Most, [Weight-Test|Tests]) :-
    (   call(Test)
    ->  Left is Most - Weight
    ;   Left = Most
    ),
    revisor_over(Left, Tests).
