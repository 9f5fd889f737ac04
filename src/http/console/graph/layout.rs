//! Places a layered graph: layers are columns, in which nodes are ordered and spaced so that few edges cross.
//!
//! An edge that skips columns gets a waypoint in each, so that it never runs behind a node.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

pub const WIDTH: f64 = 196.0;
pub const HEIGHT: f64 = 78.0;
const WAYPOINT_HEIGHT: f64 = 8.0;
const GAP: f64 = 16.0;
const MARGIN: f64 = 4.0;
const SWEEPS: usize = 6;

/// An edge between two positions in the list of nodes.
pub struct Link {
    pub from: usize,
    pub to: usize,
    /// The room that its label needs, after the column that it leaves.
    pub label_width: f64,
}

pub struct Layout {
    pub width: f64,
    pub height: f64,
    /// The middle of each node's left side.
    pub nodes: Vec<(f64, f64)>,
    /// For each link, the middle of the left side of each place that it visits, its two ends included.
    pub routes: Vec<Vec<(f64, f64)>>,
}

/// A node or a waypoint.
#[derive(Default)]
struct Place {
    column: usize,
    height: f64,
    y: f64,
    /// Its neighbours on the left, and on the right.
    sides: [Vec<usize>; 2],
}

/// `layers` has the layer of each node. Parts that no link joins stand one below the other.
pub fn arrange(layers: &[usize], links: &[Link]) -> Layout {
    let mut used = layers.to_vec();
    used.sort_unstable();
    used.dedup();
    let column_of = |layer: &usize| used.partition_point(|known| known < layer);
    let mut places: Vec<_> =
        layers.iter().map(|layer| Place { column: column_of(layer), height: HEIGHT, ..Place::default() }).collect();
    // A source stands just before its first consumer, rather than at the far left.
    for node in (0..layers.len()).filter(|node| links.iter().all(|link| link.to != *node)) {
        let first = links.iter().filter(|link| link.from == node).map(|link| places[link.to].column).min();
        places[node].column = first.map_or(places[node].column, |column| column - 1);
    }
    let routes: Vec<_> = links.iter().map(|link| route(&mut places, link)).collect();

    let mut gaps = vec![48.0_f64; used.len()];
    for link in links {
        let gap = &mut gaps[places[link.from].column];
        *gap = gap.max(link.label_width + 40.0);
    }
    let lefts: Vec<f64> = gaps.iter().scan(MARGIN, |x, gap| Some(std::mem::replace(x, *x + WIDTH + gap))).collect();

    let mut top = MARGIN;
    for columns in parts(&places, &routes) {
        top = stack(&mut places, columns, top) + GAP;
    }
    let point = |place: &Place| (lefts[place.column].round(), place.y.round());
    Layout {
        width: lefts.last().map_or(0.0, |left| left + WIDTH + MARGIN).round(),
        height: (top - GAP + MARGIN).round(),
        nodes: places[..layers.len()].iter().map(point).collect(),
        routes: routes.iter().map(|route| route.iter().map(|place| point(&places[*place])).collect()).collect(),
    }
}

/// Adds a link's waypoints, and returns the places that it visits.
fn route(places: &mut Vec<Place>, link: &Link) -> Vec<usize> {
    let mut route = vec![link.from];
    for column in places[link.from].column + 1..places[link.to].column {
        route.push(places.len());
        places.push(Place { column, height: WAYPOINT_HEIGHT, ..Place::default() });
    }
    route.push(link.to);
    for step in route.windows(2) {
        places[step[0]].sides[1].push(step[1]);
        places[step[1]].sides[0].push(step[0]);
    }
    route
}

/// The columns of each connected part, in the order of the parts' first nodes.
fn parts(places: &[Place], routes: &[Vec<usize>]) -> Vec<Vec<Vec<usize>>> {
    let mut joined = UnionFind::new(places.len());
    for step in routes.iter().flat_map(|route| route.windows(2)) {
        joined.union(step[0], step[1]);
    }
    let mut parts = indexmap::IndexMap::<usize, BTreeMap<usize, Vec<usize>>>::new();
    for (index, place) in places.iter().enumerate() {
        parts.entry(joined.find(index)).or_default().entry(place.column).or_default().push(index);
    }
    parts.into_values().map(|columns| columns.into_values().collect()).collect()
}

/// Places one part below `top`, and returns its bottom. Each sweep draws places towards their neighbours on one side.
fn stack(places: &mut [Place], mut columns: Vec<Vec<usize>>, top: f64) -> f64 {
    for column in &columns {
        spread(places, column);
    }
    for sweep in 0..=SWEEPS {
        for column in &mut columns {
            for &index in &*column {
                let pulls = &places[index].sides[sweep % 2];
                if !pulls.is_empty() {
                    places[index].y = pulls.iter().map(|other| places[*other].y).sum::<f64>() / pulls.len() as f64;
                }
            }
            column.sort_by(|a, b| places[*a].y.total_cmp(&places[*b].y));
            spread(places, column);
        }
        columns.reverse();
    }
    let members = columns.concat();
    let highest = members.iter().map(|index| places[*index].y - places[*index].height / 2.0).fold(f64::MAX, f64::min);
    members.iter().fold(top, |bottom, index| {
        let place = &mut places[*index];
        place.y += top - highest;
        bottom.max(place.y + place.height / 2.0)
    })
}

/// Moves a column's places apart, in their order, and each as little as can be.
fn spread(places: &mut [Place], column: &[usize]) {
    let step = |y: &mut f64, index: &usize| {
        *y += places[*index].height + GAP;
        Some(*y - places[*index].height / 2.0)
    };
    let packed: Vec<f64> = column.iter().scan(0.0, step).collect();
    // Places that would overlap become one run, which is shifted by the mean of what its members want.
    let mut runs: Vec<(f64, usize)> = Vec::new();
    for (index, packed) in column.iter().zip(&packed) {
        let (mut sum, mut count) = (places[*index].y - packed, 1);
        while let Some(earlier) = runs.pop_if(|(other, members)| *other / *members as f64 > sum / count as f64) {
            (sum, count) = (sum + earlier.0, count + earlier.1);
        }
        runs.push((sum, count));
    }
    let shifts = runs.into_iter().flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    for ((index, packed), shift) in column.iter().zip(packed).zip(shifts) {
        places[*index].y = packed + shift;
    }
}
