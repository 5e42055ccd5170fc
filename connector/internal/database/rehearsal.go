package database

import (
	"context"
	"slices"

	"github.com/berthdata/berth/connector"
)

// A rehearsal plays the steps of an item without writing to any table of the user's, so that it fires no trigger,
// takes no number from a sequence, and changes nothing that others can see. It writes each step to [shadow] tables
// instead, through which the later steps see the database. Preview uses it for a transaction, and Diff for any item.
//
// Only a table that several steps can reach needs a shadow at Preview.
type rehearsal struct {
	*transaction
	steps []rehearsedStep

	lastUse map[Name]int  // the last step that needs to see each shadow as it is
	dropped map[Name]bool // the tables that the steps so far have dropped
	done    []Step        // the steps so far, if the Dialect checks their order
	active  Name          // the table of the step that is being played
}

// A rehearsedStep is what a rehearsal knows about a step before it plays any.
type rehearsedStep struct {
	stored tableState // its table, before the item
	reach  []Name     // that table, and those into which foreign keys may carry the step
}

// rehearseRequests starts the rehearsal of some effects.
func rehearseRequests(ctx context.Context, s Session, requests []request) (*rehearsal, error) {
	changes := make([]change, len(requests))
	for i, r := range requests {
		name, err := s.Dialect().parseSourceName(r.table)
		if err != nil {
			return nil, inStep(i, len(requests), err)
		}
		changes[i] = r.change
		changes[i].Name = name
	}
	return newRehearsal(ctx, s, changes)
}

// newRehearsal reads the state of each step's table, and gives a shadow to the tables that several steps can reach.
func newRehearsal(ctx context.Context, s Session, changes []change) (*rehearsal, error) {
	rh := &rehearsal{transaction: newTransaction(ctx, s), lastUse: map[Name]int{}, dropped: map[Name]bool{}}
	rh.shadows = map[Name]*shadow{}
	finder := reachFinder{ctx: ctx, session: s, states: map[Name]tableState{}, cascades: map[Name][]Name{}}
	for i, c := range changes {
		st, err := finder.state(c.Name)
		if err != nil {
			return nil, err
		}
		step := rehearsedStep{stored: st, reach: []Name{st.name}}
		if len(changes) > 1 && st.table != nil && !c.onlyInserts() {
			if step.reach, err = finder.reach(st.name); err != nil {
				return nil, err
			}
		}
		rh.steps = append(rh.steps, step)
		for _, name := range step.reach {
			if _, isShared := rh.lastUse[name]; isShared && rh.shadows[name] == nil {
				if st, err = finder.state(name); err != nil {
					return nil, err
				}
				rh.shadows[name] = newShadow(rh.transaction, s, st)
			}
			rh.lastUse[name] = i
		}
	}
	rh.session = shadowSession{Session: s, rehearsal: rh}
	if len(changes) == 1 {
		return rh, nil
	}
	return rh, rh.checkPartitions(s)
}

// onlyInserts reports whether the change leaves every stored row as it is.
func (c *change) onlyInserts() bool {
	return c.Use == insertRows && !c.Clear && c.Where == "" && c.Pairing == nil && len(c.Edits)+len(c.Alter) == 0
}

// A reachFinder looks up tables for newRehearsal, each only once.
type reachFinder struct {
	ctx      context.Context
	session  Session
	states   map[Name]tableState
	cascades map[Name][]Name
}

func (f reachFinder) state(name Name) (st tableState, err error) {
	key := name
	if f.session.Dialect().IgnoresCase {
		key = Name{LowerASCII(name.Schema), LowerASCII(name.Table)}
	}
	st, isKnown := f.states[key]
	if !isKnown {
		st, err = readTableState(f.ctx, f.session, name)
		f.states[key] = st
	}
	return st, err
}

// reach returns a table, and the tables whose foreign keys act on its changes, to any depth.
func (f reachFinder) reach(name Name) ([]Name, error) {
	if known, ok := f.cascades[name]; ok {
		return known, nil
	}
	reach := []Name{name}
	for i := 0; i < len(reach); i++ {
		keys, err := f.session.Catalog().ForeignKeys(f.ctx, reach[i], i == 0)
		if err != nil {
			return nil, err
		}
		for _, key := range keys {
			if key.acts() && !slices.Contains(reach, key.Child) {
				reach = append(reach, key.Child)
			}
		}
	}
	f.cascades[name] = reach
	return reach, nil
}

// acts reports whether the key deletes or changes rows when those that they refer to change.
func (k ForeignKey) acts() bool { return k.OnDelete != Restrict || k.OnUpdate != Restrict }

// checkPartitions refuses steps that reach the same rows under two names, which no shadow would notice.
func (rh *rehearsal) checkPartitions(s Session) error {
	if !rh.dialect.HasPartitions {
		return nil
	}
	for name := range rh.lastUse {
		t, err := s.Catalog().Describe(rh.ctx, name)
		if err != nil {
			return err
		} else if t == nil {
			continue
		}
		r, err := relationsOf(rh.ctx, s, t)
		if err != nil {
			return err
		}
		const remedy = "so the effects of the transaction cannot be previewed one after another; put them in separate items"
		for _, member := range slices.Concat(r.Partitions, r.Inheritors) {
			if _, isUsed := rh.lastUse[member]; isUsed {
				return connector.Errorf(connector.ErrUnsupported, "the rows of %q are also rows of %q, "+remedy, rh.dialect.sourceName(member), rh.dialect.sourceName(name))
			}
		}
		refersToPartition := slices.ContainsFunc(r.incoming, func(key ForeignKey) bool { return key.acts() && len(key.PartitionKey) > 0 })
		if rh.shadows[name] != nil && (len(r.Inheritors) > 0 || refersToPartition) {
			return connector.Errorf(connector.ErrUnsupported, "tables inherit from %q, or foreign keys refer to its partitions, "+remedy, rh.dialect.sourceName(name))
		}
	}
	return nil
}

// currentState returns the state of a step's table, with the definition that the earlier steps leave it.
func (rh *rehearsal) currentState(i int) tableState {
	st := rh.steps[i].stored
	rh.active = st.name
	if sh := rh.shadows[st.name]; sh != nil {
		st.table = sh.table
	}
	return st
}

// bind binds the change of step i to its table or, if the table has one, to its shadow.
func (rh *rehearsal) bind(i int, c change) (*boundChange, error) {
	st, sh := rh.currentState(i), rh.shadows[c.Name]
	// A shadow that no step has written to equals its table. It is left closed if it would have to copy every row.
	if c.Shadowed && st.table != nil && !c.discardsAllRows() && !c.AltersOnly {
		if err := sh.open(); err != nil {
			return nil, err
		}
	}
	e, err := bindChange(rh.transaction, c, st.table)
	if err != nil {
		return nil, err
	}
	e.isRehearsed = slices.ContainsFunc(rh.steps[i].reach, func(name Name) bool { return rh.lastUse[name] > i })
	if e.isRehearsed && st.table == nil {
		err = sh.create(e.table)
		e.useTable(sh.rows)
	}
	return e, err
}

// perform writes a step that has been matched with its rows to the shadows that it reaches.
func (rh *rehearsal) perform(e *boundChange) error {
	if e.Drops {
		rh.dropped[e.Name] = true
	}
	if !e.isRehearsed {
		return nil
	}
	for _, action := range e.actions {
		if sh := rh.shadows[action.key.Child]; sh.isOpen() && action.count > 0 {
			if err := sh.followAction(action); err != nil {
				return err
			}
		}
	}
	if sh := rh.shadows[e.Name]; sh != nil {
		return shadowWriter{shadow: sh, change: e}.write()
	}
	return nil
}
