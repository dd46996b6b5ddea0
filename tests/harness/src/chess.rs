//! The illegal positions of white king and rook against black king, with white to move.

/// The files of a product: the positions, `near` as background, and a schema that makes files and ranks numbers.
pub fn folder() -> [(&'static str, String); 3] {
    const COLUMNS: [&str; 6] = ["kf", "kr", "rf", "rr", "bf", "br"];
    let positions =
        (0..1 << 18).map(|number: u32| [0, 3, 6, 9, 12, 15].map(|shift| 1 + (number >> shift & 7)));
    let line = |position: [u32; 6]| position.map(|place| place.to_string()).join(",") + "\n";
    let illegal: String = positions.filter(|position| is_illegal(*position)).map(line).collect();
    let pairs = (1..=8u32).flat_map(|a| (1..=8).map(move |b| (a, b)));
    let near: String =
        pairs.filter(|(a, b)| a.abs_diff(*b) <= 1).map(|(a, b)| format!("{a},{b}\n")).collect();
    [
        ("illegal.csv", format!("{}\n{illegal}", COLUMNS.join(","))),
        ("background/near.csv", format!("a,b\n{near}")),
        (
            "schema.toml",
            COLUMNS.map(|name| format!("attributes.{name}.type = \"number\"\n")).concat(),
        ),
    ]
}

fn is_illegal([king_file, king_rank, rook_file, rook_rank, file, rank]: [u32; 6]) -> bool {
    let is_between = |own: u32, a: u32, b: u32| a.min(b) < own && own < a.max(b);
    let kings_touch = king_file.abs_diff(file) <= 1 && king_rank.abs_diff(rank) <= 1;
    let shields_file = king_file == file && is_between(king_rank, rook_rank, rank);
    let shields_rank = king_rank == rank && is_between(king_file, rook_file, file);
    let is_in_check = rook_file == file && !shields_file || rook_rank == rank && !shields_rank;
    kings_touch || is_in_check || (king_file, king_rank) == (rook_file, rook_rank)
}
