package store

// maxGroup bounds one commit, in deliveries or events.
const maxGroup = 4096

// group is what shares one commit: all that gathered while the last was under way.
type group struct {
	*transaction
	events  []*Publication
	changes []*Change
	saves   []*save
	size    int
}

func (s *Store) writeGroup(tx *session, g *group) ([]Move, error) {
	s.groups.Add(1)
	if err := saveEndpoints(tx, g.saves); err != nil {
		return nil, err
	}
	moves, err := applyChanges(tx, g.changes)
	if err != nil {
		return nil, err
	}
	return s.insertEvents(tx, g.events, moves)
}
