package mysql

import (
	"context"
	"strings"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/internal/database"
)

// serverSettings are the administrator's settings, to which a session has to adapt.
type serverSettings struct {
	maxStatement   int  // the most bytes of SQL that fit in max_allowed_packet
	lowerCaseNames bool // names of databases and tables are stored in lower case
	requiresKeys   bool // no table may be created or altered without a primary key
	generatesKeys  bool // a table that is created without a primary key gets an invisible one
}

// packetOverhead is more than the protocol adds to a statement.
const packetOverhead = 64

func readSettings(ctx context.Context, s *session) (serverSettings, error) {
	// Unlike SELECT, SHOW ignores the variables that a server does not have.
	rows, err := database.Texts(ctx, s, 2, `SHOW SESSION VARIABLES WHERE variable_name IN ('max_allowed_packet', 'lower_case_table_names',
		'sql_require_primary_key', 'innodb_force_primary_key', 'sql_generate_invisible_primary_key', 'show_gipk_in_create_table_and_information_schema', 'optimizer_switch')`)
	if err != nil {
		return serverSettings{}, err
	}
	values := map[string]string{}
	for _, row := range rows {
		values[row[0]] = row[1]
	}
	if values["show_gipk_in_create_table_and_information_schema"] == "OFF" { // A table with a generated key would seem to have none.
		err = s.Exec(ctx, "SET show_gipk_in_create_table_and_information_schema = ON")
	}
	// To push a condition into a view with a UNION, MySQL 8 prints it with backslash escapes and parses
	// it again without them. A string with a quote or a backslash would not stay the same string.
	if err == nil && strings.Contains(values["optimizer_switch"], "derived_condition_pushdown=on") {
		err = s.Exec(ctx, "SET optimizer_switch = 'derived_condition_pushdown=off'")
	}
	return serverSettings{
		maxStatement:   atoi(values["max_allowed_packet"]) - packetOverhead,
		lowerCaseNames: values["lower_case_table_names"] == "1",
		requiresKeys:   values["sql_require_primary_key"] == "ON" || values["innodb_force_primary_key"] == "ON",
		generatesKeys:  values["sql_generate_invisible_primary_key"] == "ON",
	}, err
}

// checkLength refuses a statement for which the server would drop the connection.
func (cn *conn) checkLength(sql string) error {
	if limit := cn.settings.maxStatement; limit > 0 && len(sql) > limit {
		return connector.Errorf(connector.ErrLimit, "MySQL: one row or filter needs a statement of %d bytes, but the server's max_allowed_packet is %d; raise that setting",
			len(sql), limit+packetOverhead)
	}
	return nil
}
