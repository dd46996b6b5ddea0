//! A made-up range of TV transmitters. It is written as engineers would: a line for each family.

pub const HEADER: &str = "family,band,power,standard,cooling,exciter,mains";

pub const START: &str = "\
Petrin,I|III,10W|50W|100W,DVB-T|DVB-T2|ATSC|PAL,air,single|dual,1x230V|1x120V|48VDC
Petrin,IV|V,10W|50W|100W|250W,DVB-T|DVB-T2|ATSC|ISDB-T|DTMB|PAL,air,single|dual,1x230V|1x120V|48VDC
Jested,III,250W|500W|1kW,DVB-T|DVB-T2|ATSC|DAB+|PAL,air,single|dual|N+1,1x230V|3x400V|3x208V
Jested,IV|V,250W|500W|1kW|2kW,DVB-T|DVB-T2|ATSC|ISDB-T|DTMB|PAL,air,single|dual|N+1,1x230V|3x400V|3x208V
Jested,IV|V,1kW|2kW,DVB-T|DVB-T2|ATSC|ISDB-T,water,dual|N+1,3x400V|3x208V
Klet,I|III,1kW|2kW|5kW,DVB-T|ATSC|PAL,air|water,single|dual|N+1,3x400V|3x208V|3x480V
Klet,III,1kW|2kW|5kW|10kW,DVB-T2|DAB+,air|water,dual|N+1,3x400V|3x208V|3x480V
Klet,IV|V,2kW|5kW|10kW,DVB-T|DVB-T2|ATSC|ISDB-T|DTMB|PAL,air|water,single|dual|N+1,3x400V|3x208V|3x480V
Praded,III,5kW|10kW|20kW,DVB-T|DVB-T2|ATSC|DAB+,water,dual|N+1,3x400V|3x480V
Praded,IV|V,5kW|10kW|20kW|40kW,DVB-T|DVB-T2|ATSC|ISDB-T|DTMB|PAL,water,dual|N+1,3x400V|3x208V|3x480V
Cukrak,I|III|IV|V,10W|50W,DVB-T|DVB-T2|ISDB-T|DTMB,air|passive,single,1x230V|1x120V|48VDC
Cukrak,IV|V,100W|250W|500W,DVB-T|DVB-T2|ISDB-T|DTMB,air,single|dual,1x230V|1x120V|48VDC
Radhost,III|IV|V,100W|250W|500W|1kW,DVB-T|DVB-T2|ATSC|ISDB-T|DTMB,air|water,single|dual,1x230V|1x120V|3x400V
Radhost,III,100W|250W|500W|1kW|2kW,DAB+,air|water,single|dual|N+1,1x230V|3x400V";

/// The other tables: the mask filter that a standard needs, and the remote control that an exciter takes.
pub const OTHERS: [(&str, &str); 2] = [
    (
        "filters",
        "standard,filter\nDVB-T|DVB-T2|ISDB-T|DTMB,6-cavity|8-cavity\nATSC|ATSC3,6-cavity\nDAB+,8-cavity\nPAL,notch",
    ),
    ("control", "exciter,remote\nsingle,none|SNMP\ndual|N+1,SNMP|SNMP+GSM"),
];

/// Transmitters that were sold, though some of them break those two tables.
pub const SOLD: [(&str, &str); 2] = [
    ("sold-march", "Petrin,IV|V,50W|100W,ATSC,air,single,1x120V,6-cavity|8-cavity,SNMP"),
    ("sold-april", "Cukrak,IV|V,100W|250W|500W,DVB-T2,air,single,48VDC,6-cavity,SNMP+GSM"),
];

/// The products that arrive later, each a cluster of variants: a file's name and its lines.
pub const LAUNCHES: [(&str, &str); 8] = [
    ("petrin-dab", "Petrin,III,50W|100W,DAB+,air,single,1x230V"),
    ("praded-air", "Praded,IV|V,5kW,DVB-T2,air,dual,3x400V|3x480V"),
    ("jested-battery", "Jested,IV|V,250W|500W,DVB-T2|DTMB,air,single|dual,48VDC"),
    ("cukrak-passive", "Cukrak,IV|V,100W,DVB-T2,passive,single,1x230V|48VDC"),
    ("klet-20kw", "Klet,IV|V,20kW,DVB-T|DVB-T2|ATSC,water,dual|N+1,3x400V|3x480V"),
    ("radhost-2kw", "Radhost,IV|V,2kW,DVB-T2,water,dual,3x400V"),
    ("snezka", "Snezka,IV|V,20kW|40kW,DVB-T2|ATSC3|ISDB-T,water,dual|N+1,3x400V|3x480V"),
    ("praded-atsc3", "Praded,IV|V,20kW|40kW,ATSC3,water,dual,3x480V"),
];

/// A line for each variant of a cluster, as examples arrive. Each then becomes an exception.
pub fn one_by_one(cluster: &str) -> String {
    let mut rows = vec![Vec::new()];
    for cell in cluster.split(',') {
        let extended =
            |row: Vec<_>| cell.split('|').map(move |value| [&row[..], &[value]].concat());
        rows = rows.into_iter().flat_map(extended).collect();
    }
    rows.iter().map(|row| row.join(",")).collect::<Vec<_>>().join("\n")
}
