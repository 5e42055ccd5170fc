package connectortest

import (
	"errors"
	"slices"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/effects"
)

// Capabilities are what a connector claims to support. The suite fails if the
// connector omits or refuses something that is claimed here, and also if it lists or
// accepts something that is not.
type Capabilities struct {
	// Tables claims the tables of [Setup]. TableEffects are the effects that a table
	// with a key takes, as zero values such as effects.AppendRows{}. They must include
	// StoreRows or AppendRows, through which the suite fills the tables.
	Tables       bool
	TableEffects []effects.Effect

	// Files claims the sources files and contents. FileEffects are the effects that
	// files take.
	Files       bool
	FileEffects []effects.Effect

	// UnsupportedTypes are the column types that the connector refuses. Every other
	// type must read back as it was written.
	UnsupportedTypes []connector.Type

	// discovered is set if the capabilities were read from Sources. Sources does not
	// list types, so any type may then be refused.
	discovered bool
}

// discoverCapabilities returns what a new place lists in its Sources.
func discoverCapabilities(s suite) Capabilities {
	p := s.newPlace()
	listed := func(source string) (all []effects.Effect) {
		for _, kind := range p.source(source).Effects {
			all = append(all, effectKind(kind))
		}
		return all
	}
	return Capabilities{
		Tables: p.has(people), TableEffects: listed(people),
		Files: p.has(connector.Files), FileEffects: listed(connector.Files),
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

// testCapabilities checks that Sources lists exactly what is claimed, and that
// everything else is refused without changing anything.
func testCapabilities(s suite) {
	s.group("Listed", func(s suite) {
		p := s.newPlace()
		for _, source := range []string{people, pairs, keyless, connector.Files, connector.Contents} {
			if listed, claimed := p.has(source), s.claims.claimsSource(source); listed != claimed {
				p.Errorf("the source %q: listed is %t, but claimed is %t", source, listed, claimed)
			}
		}
		for _, source := range []string{people, pairs, connector.Files} {
			wantEqual(p, "the effects listed for "+source, slices.Sorted(slices.Values(p.source(source).Effects)), s.claims.claimedKinds(source))
		}
	})
	s.group("Unclaimed", func(s suite) {
		p := s.newPlace()
		p.fill()
		for source, examples := range exampleEffects() {
			if !s.claims.claimsSource(source) {
				p.wantBadScan("reading the unclaimed source "+source, connector.Scan{Source: source}, connector.ErrNotFound)
			}
			for _, effect := range examples {
				if !s.claims.claimsEffect(source, effect) {
					p.wantUnsupported(source, effect)
				}
			}
		}
		p.wantState(initial())
	})
}

// exampleEffects returns, by source, one valid effect of every built-in kind.
func exampleEffects() map[string][]effects.Effect {
	return map[string][]effects.Effect{
		people: {
			effects.StoreRows{Table: people, Rows: rowsOf(newcomer)},
			effects.CreateTable{Table: created, Rows: rowsOf(newcomer)},
			effects.AppendRows{Table: people, Rows: rowsOf(newcomer)},
			effects.UpsertRows{Table: people, Rows: rowsOf(newcomer)},
			effects.DeleteRows{Table: people, Where: connector.Eq("id", 1)},
			effects.ReplaceRows{Table: people, Rows: rowsOf(newcomer)},
			effects.CompactTable{Table: people},
			effects.ExpireSnapshots{Table: people},
			effects.MaintainTable{Table: people},
		},
		connector.Files: {
			write("docs/new.txt", "new"),
			effects.DeleteFile{Path: subject},
			effects.Move{Path: subject, Destination: "docs/new.txt"},
		},
	}
}

// wantUnsupported checks that Preview refuses an effect that is not claimed. If its
// source is not claimed either, the connector may instead say that it is not found.
func (p *place) wantUnsupported(source string, effect effects.Effect) {
	p.Helper()
	applier, ok := p.conn.(effects.Applier)
	if !ok {
		return
	}
	_, err := applier.Preview(p.Context(), effect)
	if p.claims.claimsSource(source) || !errors.Is(err, connector.ErrNotFound) {
		p.wantError("previewing the unclaimed effect "+effect.Kind(), err, connector.ErrUnsupported)
	}
}
