package connectortest

import (
	"slices"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// subject is the file that a change reads or replaces, unless it makes a new one.
const subject = "docs/a.txt"

// A change is one use of an effect on the initial state.
type change struct {
	name   string
	source string // the one that has to list the effect
	fresh  bool   // it depends on neither the table people nor subject
	effect func(p *place, ifVersion string) effects.Effect
	edit   func(p *place, s state) // does the same to a state
}

var newcomer, renamed = scored(5, "eve", 7), row{ID: 2, Name: "bob"}

var changes = []change{
	{"StoreRows", people, false, func(_ *place, v string) effects.Effect {
		return effects.StoreRows{Table: people, Rows: rowsOf(newcomer), IfVersion: v}
	}, func(p *place, s state) {
		if !p.source(people).StoreAppends {
			s.tables[people] = nil
		}
		s.tables[people] = append(s.tables[people], newcomer)
	}},
	{"CreateTable", people, true, func(*place, string) effects.Effect {
		return effects.CreateTable{Table: created, Rows: rowsOf(newcomer), Key: []string{"id"}}
	}, func(_ *place, s state) { s.tables[created] = []row{newcomer} }},
	{"ReplaceTable", people, false, func(_ *place, v string) effects.Effect {
		return effects.CreateTable{Table: people, Rows: rowsOf(newcomer), Replace: true, IfVersion: v}
	}, func(_ *place, s state) { s.tables[people] = []row{newcomer} }},
	{"AppendRows", people, false, func(_ *place, v string) effects.Effect {
		return effects.AppendRows{Table: people, Rows: rowsOf(newcomer), IfVersion: v}
	}, func(_ *place, s state) { s.tables[people] = append(s.tables[people], newcomer) }},
	{"UpsertRows", people, false, func(_ *place, v string) effects.Effect {
		return effects.UpsertRows{Table: people, Rows: rowsOf(newcomer, renamed), IfVersion: v}
	}, func(_ *place, s state) {
		s.tables[people] = append(slices.Replace(s.tables[people], 1, 2, renamed), newcomer)
	}},
	{"DeleteKeys", people, false, func(_ *place, v string) effects.Effect {
		return effects.DeleteRows{Table: people, Keys: rowsOf(renamed, newcomer), IfVersion: v}
	}, func(_ *place, s state) { s.tables[people] = slices.Delete(s.tables[people], 1, 2) }},
	{"DeleteWhere", people, false, func(_ *place, v string) effects.Effect { // The row with no score stays.
		return effects.DeleteRows{Table: people, Where: connector.Ne("score", -5), IfVersion: v}
	}, func(_ *place, s state) { s.tables[people] = s.tables[people][1:3] }},
	{"ReplaceRows", people, false, func(_ *place, v string) effects.Effect {
		return effects.ReplaceRows{Table: people, Where: connector.In("id", 2, 3, 4), Rows: rowsOf(renamed, newcomer), Checkpoint: "done", IfVersion: v}
	}, func(_ *place, s state) { s.tables[people] = append(s.tables[people][:1], renamed, newcomer) }},

	{"WriteFile", connector.Files, true, func(*place, string) effects.Effect {
		return write("docs/new/deep.txt", "new")
	}, func(_ *place, s state) { s.files["docs/new/deep.txt"] = "new" }},
	{"WriteRows", connector.Files, true, func(*place, string) effects.Effect {
		return effects.WriteFile{Path: "docs/rows.csv", Rows: rowsOf(newcomer)}
	}, func(_ *place, s state) { s.files["docs/rows.csv"] = "id,name,score\n5,eve,7\n" }},
	{"CopyOverFile", connector.Files, false, func(p *place, v string) effects.Effect {
		return effects.WriteFile{Path: subject, Ref: refOf(p.entry("docs/b.txt")), Overwrite: true, IfVersion: v}
	}, func(_ *place, s state) { s.files[subject] = s.files["docs/b.txt"] }},
	{"DeleteFile", connector.Files, false, func(_ *place, v string) effects.Effect {
		return effects.DeleteFile{Path: subject, IfVersion: v}
	}, func(_ *place, s state) { delete(s.files, subject) }},
	move("Move", "docs/new/a.txt", false),
	move("MoveOverFile", "docs/b.txt", true),
}

func move(name, to string, overwrite bool) change {
	return change{name, connector.Files, false, func(_ *place, v string) effects.Effect {
		return effects.Move{Path: subject, Destination: to, Overwrite: overwrite, IfVersion: v}
	}, func(_ *place, s state) {
		s.files[to] = s.files[subject]
		delete(s.files, subject)
	}}
}

func write(path, content string) effects.WriteFile {
	return effects.WriteFile{Path: path, Content: strings.NewReader(content)}
}

func (c change) after(p *place) state {
	s := initial()
	c.edit(p, s)
	return s
}

// eachChange runs a subtest for each change that is claimed.
func (s suite) eachChange(test func(*place, change)) { s.eachChangeOf(changes, test) }

func (s suite) eachChangeOf(changes []change, test func(*place, change)) {
	for _, c := range changes {
		s.test(c.name, c.source, func(p *place) {
			p.need(c.source, c.effect(p, ""))
			test(p, c)
		})
	}
}

// version returns the current version of a table, or for the source files of subject.
func (p *place) version(source string) (version string) {
	p.Helper()
	if source == connector.Files {
		return p.entry(subject).Version
	}
	p.inRun(func(run connector.Run) {
		description, err := run.Describe(p.Context(), connector.Scan{Source: source})
		p.must(err)
		version = description.Origin.Version
	})
	return version
}

// disturb changes a table, or for the source files subject, as a rival would.
func (p *place) disturb(source string) {
	p.Helper()
	if source != connector.Files {
		p.do(p.filling(source, rowsOf(scored(99, "rival", 0))))
		return
	}
	rival := write(subject, "a rival's")
	rival.Overwrite = true
	p.need(source, rival)
	p.do(rival)
}
