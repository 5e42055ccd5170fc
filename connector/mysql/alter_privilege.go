package mysql

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/berthdata/berth/connector/internal/database"
)

// grantSyntax matches a line of SHOW GRANTS that is about tables, and captures its privileges, its schema and its table.
var grantSyntax = regexp.MustCompile(`(?s)^GRANT (.+?) ON (` + grantedName + `)\.(` + grantedName + `) TO `)

const grantedName = `\*|"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`" + `|[^\s."]+`

// mayAlter is [database.Dialect.MayAlter]. It reads SHOW GRANTS, which unlike information_schema includes the
// privileges that the user has through roles. It ignores the case of names and partial revokes, so it may report
// true for a statement that the server then refuses.
func (p privileges) mayAlter(ctx context.Context, t *database.Table) (bool, error) {
	grants, err := database.Texts(ctx, p.conn, 1, "SHOW GRANTS")
	for _, line := range grants {
		grant := grantSyntax.FindStringSubmatch(line[0])
		if grant == nil {
			continue
		}
		privileges, schema, table := strings.Split(grant[1], ", "), unquoteName(grant[2]), unquoteName(grant[3])
		coversTable := (schema == "*" || matchesSchemaPattern(schema, t.Schema)) && (table == "*" || strings.EqualFold(table, t.Table))
		if coversTable && (slices.Contains(privileges, "ALTER") || slices.Contains(privileges, "ALL PRIVILEGES")) {
			return true, nil
		}
	}
	return false, err
}

func unquoteName(name string) string {
	if quote := name[:1]; len(name) > 1 && (quote == `"` || quote == "`") {
		return strings.ReplaceAll(name[1:len(name)-1], quote+quote, quote)
	}
	return name
}

// likeToRegexp translates a LIKE pattern that has been through regexp.QuoteMeta.
var likeToRegexp = strings.NewReplacer(`\\_`, "_", `\\%`, "%", "_", ".", "%", ".*")

// matchesSchemaPattern reports whether the schema of a grant, which may have the wildcards of LIKE, covers a schema.
func matchesSchemaPattern(pattern, schema string) bool {
	matches, err := regexp.MatchString("(?is)^"+likeToRegexp.Replace(regexp.QuoteMeta(pattern))+"$", schema)
	return matches || err != nil
}

// alterStatements is [database.Dialect.AlterStatements].
func (ap alterPlanner) alterStatements(ctx context.Context, a *database.Alteration) (statements []string, _ error) {
	plan, err := ap.planAlter(ctx, a)
	if err != nil {
		return nil, err
	}
	for _, clauses := range [][]string{plan.firstClauses(), plan.finish} {
		if len(clauses) > 0 {
			statements = append(statements, inDefaultMode("ALTER TABLE "+quoteTable(a.Old.Name)+" "+strings.Join(clauses, ", ")))
		}
	}
	return statements, nil
}

var quotedText = regexp.MustCompile(`'(?:[^']|'')*'|"(?:[^"]|"")*"`)

// inDefaultMode rewrites a statement for a client that has neither ANSI_QUOTES nor NO_BACKSLASH_ESCAPES.
func inDefaultMode(statement string) string {
	return quotedText.ReplaceAllStringFunc(statement, func(quoted string) string {
		if quoted[0] == '\'' {
			return strings.ReplaceAll(quoted, `\`, `\\`)
		}
		return "`" + strings.ReplaceAll(unquoteName(quoted), "`", "``") + "`"
	})
}
