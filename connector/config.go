package connector

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load opens the connections of a configuration file, such as berth.json. The
// package of each connector that it names must have been imported.
func Load(path string) (Connections, error) {
	file, err := readConfig(path)
	if err != nil {
		return nil, err
	}
	connections, err := file.open(filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return connections, nil
}

// LoadEntries returns the entries under the key "loads" in a configuration file, sorted by name.
// Each describes one incremental load, for package ingest to decode.
func LoadEntries(path string) (entries []Settings, err error) {
	file, err := readConfig(path)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(file.Loads)) {
		entries = append(entries, Settings{Name: name, Dir: filepath.Dir(path), JSON: file.Loads[name], section: "loads"})
	}
	return entries, nil
}

type configFile struct {
	Connections map[string]json.RawMessage `json:"connections"`
	Loads       map[string]json.RawMessage `json:"loads"`
}

func readConfig(path string) (file configFile, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file, Errorf(ErrNotFound, "%s: no such configuration file", path)
	} else if err != nil {
		return file, Errorf(ErrInvalid, "reading the configuration: %w", err)
	}
	if file, err = parseConfig(data); err != nil {
		return configFile{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// parseConfig accepts UTF-8, and also UTF-16 that starts with a byte-order mark.
func parseConfig(data []byte) (file configFile, err error) {
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		return file, Errorf(ErrInvalid, "the file is not UTF-8 text")
	}
	if err := checkSyntax(data); err != nil {
		return file, err
	}
	err = keyPath{}.decode(data, reflect.ValueOf(&file).Elem())
	return file, err
}

// open opens every connection, and gives each URLReader the remotes among them.
// If one fails, it closes those that it has opened.
func (file configFile) open(dir string) (Connections, error) {
	if len(file.Connections) == 0 {
		return nil, Errorf(ErrInvalid, `no connections: begin with {"connections": {"local": {"connector": "local", "root": "."}}}`)
	}
	connections := Connections{}
	for _, name := range slices.Sorted(maps.Keys(file.Connections)) {
		c, err := Settings{Name: name, Dir: dir, JSON: file.Connections[name]}.open()
		if err != nil {
			connections.Close()
			return nil, err
		}
		connections[name] = c
	}
	_, remotes := connections.Remotes()
	for _, c := range connections {
		if reader, ok := c.(URLReader); ok {
			reader.ReadThrough(remotes...)
		}
	}
	return connections, nil
}

// open passes the settings to the Opener of the connector that they name.
func (s Settings) open() (Connector, error) {
	at := keyPath{"connections", s.Name}
	members, err := at.splitObject(s.JSON)
	if err != nil {
		return nil, err
	}
	var name string
	if i := slices.IndexFunc(members, jsonMember.isConnectorKey); i < 0 || json.Unmarshal(members[i].value, &name) != nil {
		return nil, at.errorf(`needs a "connector", such as "local"`)
	}
	open, err := findOpener(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at, err)
	}
	return open(s)
}

func (m jsonMember) isConnectorKey() bool { return m.key == "connector" }

// checkSyntax fails if data is not JSON, and gives the line and column of the problem.
func checkSyntax(data []byte) error {
	syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	if !bad {
		return nil
	}
	before := data[:max(syntax.Offset-1, 0)]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return Errorf(ErrInvalid, "line %d, column %d: %w", line, column, syntax)
}
