package connectortest

import (
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// A scenario is one use of an effect on the initial state, with its expected result. Several groups
// run every scenario, each to check another rule.
type scenario struct {
	name   string
	source string // the source that must list the effect

	// createsTarget says that the effect makes a new table or file, and so depends on neither the
	// table people nor targetFile.
	createsTarget bool

	// effect builds the effect. Its rows can be read only once, so each use needs a new one.
	effect func(f *fixture, ifVersion string) effects.Effect

	// expect makes the same change to a state.
	expect func(f *fixture, s state)
}

// anyVersion is the ifVersion of an unconditional effect.
const anyVersion = ""

// result returns the state after the scenario's effect.
func (sc scenario) result(f *fixture) state {
	s := initialState()
	sc.expect(f, s)
	return s
}

var scenarios = slices.Concat(tableScenarios, fileScenarios)

var tableScenarios = []scenario{
	{
		name: "StoreRows", source: people,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			return effects.StoreRows{Table: people, Rows: rowsOf(newPerson), IfVersion: ifVersion}
		},
		expect: func(f *fixture, s state) {
			if !f.sources.get(people).StoreAppends {
				s.tables[people] = nil
			}
			s.tables[people] = append(s.tables[people], newPerson)
		},
	},
	{
		name: "CreateTable", source: people, createsTarget: true,
		effect: func(*fixture, string) effects.Effect {
			return effects.CreateTable{Table: createdTable, Rows: rowsOf(newPerson), Key: []string{"id"}}
		},
		expect: func(_ *fixture, s state) { s.tables[createdTable] = []row{newPerson} },
	},
	{
		name: "ReplaceTable", source: people,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			return effects.CreateTable{Table: people, Rows: rowsOf(newPerson), Replace: true, IfVersion: ifVersion}
		},
		expect: func(_ *fixture, s state) { s.tables[people] = []row{newPerson} },
	},
	{
		name: "AppendRows", source: people,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			return effects.AppendRows{Table: people, Rows: rowsOf(newPerson), IfVersion: ifVersion}
		},
		expect: func(_ *fixture, s state) { s.tables[people] = append(s.tables[people], newPerson) },
	},
	{
		name: "UpsertRows", source: people,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			return effects.UpsertRows{Table: people, Rows: rowsOf(newPerson, renamedPerson), IfVersion: ifVersion}
		},
		expect: func(_ *fixture, s state) {
			s.tables[people][1] = renamedPerson
			s.tables[people] = append(s.tables[people], newPerson)
		},
	},
	{
		name: "DeleteKeys", source: people,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			return effects.DeleteRows{Table: people, Keys: rowsOf(renamedPerson, newPerson), IfVersion: ifVersion}
		},
		expect: func(_ *fixture, s state) { s.tables[people] = slices.Delete(s.tables[people], 1, 2) },
	},
	{
		name: "DeleteWhere", source: people,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			return effects.DeleteRows{Table: people, Where: connector.Ne("score", -5), IfVersion: ifVersion}
		},
		// The row whose score is -5 stays, and so does the one whose score is NULL.
		expect: func(_ *fixture, s state) { s.tables[people] = s.tables[people][1:3] },
	},
	{
		name: "UpdateRows", source: people,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			set := []effects.Assignment{effects.Assign("name", "it's 100%"), effects.AssignNull("score")}
			return effects.UpdateRows{Table: people, Set: set, Where: connector.Ne("score", 30), IfVersion: ifVersion}
		},
		// The row whose score is NULL is not selected.
		expect: func(_ *fixture, s state) { s.tables[people][1] = row{ID: 2, Name: "it's 100%"} },
	},
	{
		name: "ReplaceRows", source: people,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			return effects.ReplaceRows{
				Table: people, Where: connector.In("id", 2, 3, 4), Rows: rowsOf(renamedPerson, newPerson), Checkpoint: "done", IfVersion: ifVersion,
			}
		},
		expect: func(_ *fixture, s state) { s.tables[people] = append(s.tables[people][:1], renamedPerson, newPerson) },
	},
}

var fileScenarios = []scenario{
	{
		name: "WriteFile", source: connector.Files, createsTarget: true,
		effect: func(*fixture, string) effects.Effect { return writeFile("docs/new/deep.txt", "new") },
		expect: func(_ *fixture, s state) { s.files["docs/new/deep.txt"] = "new" },
	},
	{
		name: "WriteRows", source: connector.Files, createsTarget: true,
		effect: func(*fixture, string) effects.Effect {
			return effects.WriteFile{Path: "docs/rows.csv", Rows: rowsOf(newPerson)}
		},
		expect: func(_ *fixture, s state) { s.files["docs/rows.csv"] = "id,name,score\n5,eve,7\n" },
	},
	{
		name: "CopyOverFile", source: connector.Files,
		effect: func(f *fixture, ifVersion string) effects.Effect {
			return effects.WriteFile{Path: targetFile, Ref: refOf(f.read.stat("docs/b.txt")), Overwrite: true, IfVersion: ifVersion}
		},
		expect: func(_ *fixture, s state) { s.files[targetFile] = s.files["docs/b.txt"] },
	},
	{
		name: "DeleteFile", source: connector.Files,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			return effects.DeleteFile{Path: targetFile, IfVersion: ifVersion}
		},
		expect: func(_ *fixture, s state) { delete(s.files, targetFile) },
	},
	moveScenario("Move", effects.Move{Path: targetFile, Destination: "docs/new/a.txt"}),
	moveScenario("MoveOverFile", effects.Move{Path: targetFile, Destination: "docs/b.txt", Overwrite: true}),
}

func moveScenario(name string, move effects.Move) scenario {
	return scenario{
		name: name, source: connector.Files,
		effect: func(_ *fixture, ifVersion string) effects.Effect {
			conditional := move
			conditional.IfVersion = ifVersion
			return conditional
		},
		expect: func(_ *fixture, s state) {
			s.files[move.Destination] = s.files[move.Path]
			delete(s.files, move.Path)
		},
	}
}
