package manual

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/berthdata/berth/connector"
)

func TestLimitsHaveTheStatedDefaults(t *testing.T) {
	prose := strings.ReplaceAll(readPage(t, "docs/limits.md").prose, ",", "")
	for field, value := range reflect.ValueOf(connector.Limits{}.WithDefaults()).Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if row := fmt.Sprintf("| `%s` | `%s` | %s |", field.Name, key, formatLimit(value.Int())); !strings.Contains(prose, row) {
			t.Errorf("docs/limits.md has no row that starts with %s", row)
		}
	}
}

// formatLimit writes a limit as docs/limits.md does, apart from thousands separators.
func formatLimit(n int64) string {
	switch {
	case n == math.MaxInt64:
		return "None"
	case n%(1<<30) == 0:
		return fmt.Sprint(n>>30, " GiB")
	case n%(1<<20) == 0:
		return fmt.Sprint(n>>20, " MiB")
	}
	return fmt.Sprint(n)
}
