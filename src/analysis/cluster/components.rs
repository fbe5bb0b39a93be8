//! Sets of ranks that are joined step by step.

/// Each set is known by its lowest member.
pub(super) struct Components {
    lowest: Vec<usize>,
    /// By lowest member; empty for the others.
    members: Vec<Vec<usize>>,
}

impl Components {
    pub fn new(count: usize) -> Components {
        Components { lowest: (0..count).collect(), members: (0..count).map(|index| vec![index]).collect() }
    }

    pub fn of(&self, index: usize) -> usize {
        self.lowest[index]
    }

    pub fn members(&self, index: usize) -> &[usize] {
        &self.members[self.of(index)]
    }

    pub fn join(&mut self, left: usize, right: usize) {
        let (kept, merged) = (self.of(left).min(self.of(right)), self.of(left).max(self.of(right)));
        if kept != merged {
            let moved = std::mem::take(&mut self.members[merged]);
            moved.iter().for_each(|&index| self.lowest[index] = kept);
            self.members[kept].extend(moved);
        }
    }
}
