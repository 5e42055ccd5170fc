package connectortest

import (
	"errors"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// Capabilities are what a connector claims to support. The suite fails if the connector omits or
// refuses something that is claimed here, and also if it lists or accepts something that is not.
type Capabilities struct {
	// Tables claims the tables of [Setup].
	Tables bool

	// TableEffects are the effects that a table with a key accepts, as zero values such as
	// effects.AppendRows{}. They must include StoreRows or AppendRows, with which the suite fills the tables.
	TableEffects []effects.Effect

	// Files claims the sources files and contents.
	Files bool

	// FileEffects are the effects that files accept, such as effects.WriteFile{}.
	FileEffects []effects.Effect

	// Transactions claims [effects.Transaction]. Sources does not list it, so a connector that accepts
	// a transaction is tested whether or not it is claimed.
	Transactions bool

	// UnsupportedTypes are the column types that the connector refuses. Every other type must read
	// back as it was written.
	UnsupportedTypes []connector.Type

	// discovered is set if the capabilities were read from Sources. Sources does not list types, so
	// any type may then be refused.
	discovered bool
}

// discoverCapabilities returns the capabilities that a new connection lists in its Sources.
func discoverCapabilities(s suite) Capabilities {
	sources := s.newFixture().sources
	listedEffects := func(source string) (listed []effects.Effect) {
		for _, kind := range sources.get(source).Effects {
			listed = append(listed, effectKind(kind))
		}
		return listed
	}
	return Capabilities{
		Tables: sources.has(people), TableEffects: listedEffects(people),
		Files: sources.has(connector.Files), FileEffects: listedEffects(connector.Files),
		discovered: true,
	}
}

// An effectKind stands for an effect of which only the kind is known.
type effectKind string

func (k effectKind) Kind() string { return string(k) }

func isFileSource(source string) bool {
	return source == connector.Files || source == connector.Contents
}

func (c Capabilities) claimsSource(source string) bool {
	if isFileSource(source) {
		return c.Files
	}
	return c.Tables
}

// claimedKinds returns the sorted kinds of the effects that are claimed for a source.
func (c Capabilities) claimedKinds(source string) (kinds []string) {
	claimed := c.TableEffects
	if isFileSource(source) {
		claimed = c.FileEffects
	}
	for _, effect := range claimed {
		kinds = append(kinds, effect.Kind())
	}
	slices.Sort(kinds)
	return kinds
}

func (c Capabilities) claimsEffect(source string, effect effects.Effect) bool {
	return slices.Contains(c.claimedKinds(source), effect.Kind())
}

const capabilitiesRule = "Sources must list exactly the sources and effects that the Capabilities claim. " +
	"Reading any other source must fail with ErrNotFound, and previewing any other effect must fail with ErrUnsupported."

func testCapabilities(s suite) {
	s.run("Listed", func(s suite) {
		f := s.newFixture()
		for _, source := range []string{people, pairs, keyless, connector.Files, connector.Contents} {
			switch listed, claimed := f.sources.has(source), s.claims.claimsSource(source); {
			case claimed && !listed:
				f.Errorf("the source %q is claimed, but Sources does not list it", source)
			case listed && !claimed:
				f.Errorf("Sources lists the source %q, but it is not claimed", source)
			}
		}
		for _, source := range []string{people, pairs, connector.Files} {
			listed := slices.Sorted(slices.Values(f.sources.get(source).Effects))
			wantEqual(f, "the Effects of the source "+source, listed, s.claims.claimedKinds(source))
		}
	})
	s.run("Unclaimed", func(s suite) {
		f := s.newFixture()
		f.write.seed()
		for source, examples := range exampleEffects() {
			if !s.claims.claimsSource(source) {
				f.read.wantScanError("reading the unclaimed source "+source, connector.Scan{Source: source}, connector.ErrNotFound)
			}
			for _, effect := range examples {
				if !s.claims.claimsEffect(source, effect) {
					wantUnsupported(f, source, effect)
				}
			}
		}
		f.read.wantState(initialState(), "an unsupported effect must change nothing")
	})
}

// exampleEffects returns, by source, one valid effect of every built-in kind.
func exampleEffects() map[string][]effects.Effect {
	return map[string][]effects.Effect{
		people: {
			effects.StoreRows{Table: people, Rows: rowsOf(newPerson)},
			effects.CreateTable{Table: createdTable, Rows: rowsOf(newPerson)},
			effects.AppendRows{Table: people, Rows: rowsOf(newPerson)},
			effects.UpsertRows{Table: people, Rows: rowsOf(newPerson)},
			effects.DeleteRows{Table: people, Where: connector.Eq("id", 1)},
			effects.UpdateRows{Table: people, Set: []effects.Assignment{effects.Assign("score", 1)}, All: true},
			effects.AlterTable{Table: people, Add: connector.Columns{{Name: "note", Type: connector.String}}},
			effects.DropTable{Table: people},
			effects.ReplaceRows{Table: people, Rows: rowsOf(newPerson)},
			effects.CompactTable{Table: people},
			effects.ExpireSnapshots{Table: people},
			effects.MaintainTable{Table: people},
		},
		connector.Files: {
			writeFile("docs/new.txt", "new"),
			effects.DeleteFile{Path: targetFile},
			effects.Move{Path: targetFile, Destination: "docs/new.txt"},
		},
	}
}

// wantUnsupported checks that Preview refuses an effect that is not claimed. If its source is not
// claimed either, the connector may instead say that the source is not found.
func wantUnsupported(f *fixture, source string, effect effects.Effect) {
	f.Helper()
	if _, takesEffects := f.conn.(effects.Applier); !takesEffects {
		return
	}
	_, err := f.write.tryPreview(effect)
	if !f.claims.claimsSource(source) && errors.Is(err, connector.ErrNotFound) {
		return
	}
	wantError(f, "previewing the unclaimed effect "+effect.Kind(), err, connector.ErrUnsupported)
}
