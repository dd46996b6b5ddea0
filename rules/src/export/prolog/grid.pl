%   within(+Name, ?Value, +Ranges)   A number or a date, as an atom, in one of the ranges First-Last.

within(Name, Value, Ranges) :-
    \+ compound(Value),
    revisor_grid(Name, Type, Step),
    (   nonvar(Value)
    ->  revisor_amount(Type, Value, Amount),
        once(( revisor_range(Type, Ranges, Low, High), Amount >= Low, Amount =< High )),
        (Amount - Low) mod Step =:= 0
    ;   revisor_range(Type, Ranges, Low, High),
        revisor_steps(Low, High, Step, Amount)
    ),
    revisor_atom(Type, Amount, Value).

% The options of a grid are its longest ranges.
revisor_union(Name, Sets, Options) :-
    (   revisor_grid(Name, Type, Step)
    ->  findall(Low-High, (member(Set, Sets), revisor_span(Type, Set, Low, High)), Spans),
        sort(Spans, [Start-End|Later]),
        revisor_merged(Later, Start, End, Type, Step, Options)
    ;   revisor_listed(Name, Sets, Options)
    ).

revisor_span(Type, within(_, Ranges), Low, High) :-
    revisor_range(Type, Ranges, Low, High).
revisor_span(Type, [Value], Amount, Amount) :-
    revisor_amount(Type, Value, Amount).

revisor_merged(Spans, Start, End, Type, Step, Ranges) :-
    (   Spans = [Low-High|Later], Low =< End + Step
    ->  Further is max(End, High),
        revisor_merged(Later, Start, Further, Type, Step, Ranges)
    ;   revisor_atom(Type, Start, First),
        revisor_atom(Type, End, Last),
        Ranges = [First-Last|More],
        (   Spans = [Low-High|Later]
        ->  revisor_merged(Later, Low, High, Type, Step, More)
        ;   More = []
        )
    ).

revisor_range(Type, Ranges, Low, High) :-
    member(First-Last, Ranges),
    revisor_amount(Type, First, Low),
    revisor_amount(Type, Last, High).

revisor_steps(Low, _, _, Low).
revisor_steps(Low, High, Step, Amount) :-
    Next is Low + Step,
    Next =< High,
    revisor_steps(Next, High, Step, Amount).

% An amount is a whole number: of the last decimal place, or of days.
revisor_amount(Type, Atom, Amount) :-
    atom(Atom),
    atom_codes(Atom, Codes),
    revisor_read(Type, Codes, Amount).

revisor_read(decimals(Places), Codes, Amount) :-
    (   Codes = [45|Digits] -> Sign = -1 ; Codes = Digits, Sign = 1 ),
    (   append(Whole, [46|Fraction], Digits) -> true ; Whole = Digits, Fraction = [] ),
    length(Fraction, Given),
    Given =< Places,
    revisor_digits(Whole, 0, Leading),
    revisor_digits(Fraction, Leading, Number),
    Amount is Sign * Number * 10 ^ (Places - Given).
revisor_read(date, [A, B, C, D, 45, E, F, 45, G, H], Amount) :-
    revisor_digits([A, B, C, D], 0, Year),
    revisor_digits([E, F], 0, Month),
    revisor_digits([G, H], 0, Day),
    % These years start in March, so that a leap day is their last.
    Months is 12 * Year + Month - 3,
    Years is Months div 12,
    revisor_march(Years, March),
    Amount is March + (153 * (Months mod 12) + 2) div 5 + Day - 1.

revisor_march(Year, Days) :-
    Days is 365 * Year + Year div 4 - Year div 100 + Year div 400.

revisor_digits([], Number, Number).
revisor_digits([Code|Codes], Leading, Number) :-
    Code >= 48,
    Code =< 57,
    Next is 10 * Leading + Code - 48,
    revisor_digits(Codes, Next, Number).

revisor_atom(decimals(Places), Amount, Atom) :-
    (   Places > 0, Amount mod 10 =:= 0
    ->  Fewer is Places - 1,
        Tenth is Amount // 10,
        revisor_atom(decimals(Fewer), Tenth, Atom)
    ;   Size is abs(Amount) // 10 ^ Places,
        number_codes(Size, Whole),
        revisor_padded(abs(Amount), Places, Fraction),
        (   Places > 0 -> append(Whole, [46|Fraction], Digits) ; Digits = Whole ),
        (   Amount < 0 -> atom_codes(Written, [45|Digits]) ; atom_codes(Written, Digits) ),
        Atom = Written
    ).
revisor_atom(date, Amount, Atom) :-
    Guess is (400 * Amount + 591) div 146097,
    revisor_march(Guess, Later),
    (   Later > Amount -> Years is Guess - 1 ; Years = Guess ),
    revisor_march(Years, March),
    Passed is (5 * (Amount - March) + 2) div 153,
    Months is 12 * Years + Passed + 2,
    revisor_padded(Months div 12, 4, [A, B, C, D]),
    revisor_padded(Months mod 12 + 1, 2, [E, F]),
    revisor_padded(Amount - March - (153 * Passed + 2) div 5 + 1, 2, [G, H]),
    atom_codes(Written, [A, B, C, D, 45, E, F, 45, G, H]),
    Atom = Written.

% The last so many digits of a number.
revisor_padded(Number, Width, Codes) :-
    Marked is 10 ^ Width + Number mod 10 ^ Width,
    number_codes(Marked, [_|Codes]).
