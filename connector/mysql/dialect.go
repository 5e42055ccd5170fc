package mysql

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

func (s *session) Dialect() database.Dialect {
	return database.Dialect{
		Schema: s.schema, CheckName: checkName, Comment: commentStatements, JoinsFirst: true, LockRows: " FOR UPDATE", TableOptions: " ENGINE = InnoDB ROW_FORMAT = DYNAMIC",
		CommitsDDL: true, CopiesDefaults: true, Cast: cast, MayAlter: s.privileges().mayAlter, AlterStatements: s.alterPlanner().alterStatements,
		PrepareTable: s.prepareTable, HiddenKey: s.settings.hiddenKey(), LowerCaseNames: s.settings.lowerCaseNames, MaxStatement: s.settings.maxStatement,
		Column: s.types.newColumn, WiderType: s.alterPlanner().widerType, RowSQL: rowSQL(),
		Claim: database.ClaimSQL{
			Begin: "SET wait_timeout = 2147483", // the highest value that a server on Windows accepts
			Take:  "SELECT GET_LOCK(CONCAT('_berth_claim_', CRC32(DATABASE()), '_', %s), 0)", Heartbeat: "DO 0", Release: "DO RELEASE_ALL_LOCKS()",
		},
		Hash: func(t *database.Table) string {
			return "CRC32(CONCAT_WS(',', " + database.List(t.Columns, hashCell) + "))"
		},
	}
}

func rowSQL() database.RowSQL {
	return database.RowSQL{
		Text: func(c database.Column, value string) string {
			if strings.HasPrefix(c.Native, "float") { // The text of a float has only six digits.
				value = "CAST(" + value + " AS DOUBLE)"
			}
			return "CAST(" + value + " AS BINARY)"
		},
		Digest: func(texts []string) string { // QUOTE would be shorter, but MySQL 8 fails in it on bytes that are not UTF-8.
			return "SHA2(CONCAT_WS(',', " + database.List(texts, func(text string) string {
				return "IFNULL(CONCAT(LENGTH(" + text + "), ':', " + text + "), '')"
			}) + "), 256)"
		},
		Differs: "(NOT (%s <=> %s))", Same: "(%s <=> %s)", LockReferences: " LOCK IN SHARE MODE", ChecksEachRow: true, HasSavepoints: true,
	}
}

// quoteTable returns the full name of a table as SQL.
func quoteTable(name database.Name) string { return database.Dialect{}.Table(name) }

func hashCell(c database.Column) string {
	cell := cmp.Or(c.Pending, "t."+database.Quote(c.Name))
	if strings.HasPrefix(c.Native, "float") { // The text of a float has only six digits.
		cell = "CAST(" + cell + " AS DOUBLE)"
	}
	return "IFNULL(CRC32(" + cell + "), '')"
}

func checkName(name string) error {
	if utf8.RuneCountInString(name) > 64 || strings.TrimRight(name, " \t\r\n") != name || strings.ContainsFunc(name, func(r rune) bool { return r > 0xffff }) {
		return connector.Errorf(connector.ErrInvalid, "MySQL cannot store the name %.100q: a name has at most 64 characters, none above U+FFFF, and does not end in a space", name)
	}
	return nil
}

// cast is [database.Dialect.Cast]. MySQL can cast to only a few types, and their names differ from those of column
// types.
func cast(value string, from, to database.Column) string {
	switch kind := to.Type.Kind(); {
	case value == "NULL", from.Type == to.Type && (kind == connector.KindString || kind == connector.KindBytes):
		return value
	case kind == connector.KindInt64:
		return "CAST(" + value + " AS SIGNED)"
	case kind == connector.KindDatetime, kind == connector.KindTimestamp:
		return "CAST(" + value + " AS DATETIME(6))"
	}
	return "CAST(" + value + " AS " + to.Native + ")"
}

func commentStatements(t *database.Table) []string {
	return []string{"ALTER TABLE " + quoteTable(t.Name) + " COMMENT = " + commentOf(t.Identity, t), "START TRANSACTION"}
}
