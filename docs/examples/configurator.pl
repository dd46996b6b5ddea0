% A configurator on the published program: which powers does band III have?
%
% swipl -g main -t halt DATA/published/transmitters/rules.pl configurator.pl

main :-
    attributes(Names),
    setof(Power, offered(Names, band = 'III', power = Power), Powers),
    print(Powers),
    nl.

offered(Names, Given = Value, Asked = Option) :-
    same_length(Names, Variant),
    nth1(GivenPlace, Names, Given),
    nth1(GivenPlace, Variant, Value),
    nth1(AskedPlace, Names, Asked),
    nth1(AskedPlace, Variant, Option),
    legal_variant(Variant).
