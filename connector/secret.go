package connector

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
)

// A Secret says where a password or a key is kept. In a configuration file it is {"env": "NAME"} or
// {"path": "FILE"}. Printing or encoding a Secret shows only that location, and never the secret.
type Secret struct {
	Env  string `json:"env,omitempty"`
	Path string `json:"path,omitempty"`

	text func() string // It is a function so that no fmt verb can print the text.
}

// SecretText returns a Secret for text that the program already has.
func SecretText(text string) Secret { return Secret{text: func() string { return text }} }

// IsZero reports whether no secret was given.
func (s Secret) IsZero() bool { return s.Env == "" && s.Path == "" && s.text == nil }

// Reveal returns the secret. It reads the variable or the file on each call, and removes a trailing
// newline from a file. For the zero Secret it returns "".
func (s Secret) Reveal() (string, error) {
	switch {
	case s.text != nil:
		return s.text(), nil
	case s.Env != "":
		text, set := os.LookupEnv(s.Env)
		if !set {
			return "", Errorf(ErrInvalid, "the environment variable %s, which holds a secret, is not set", s.Env)
		}
		return text, nil
	case s.Path != "":
		data, err := os.ReadFile(s.Path)
		if err != nil {
			return "", Errorf(ErrInvalid, "reading a secret: %w", err)
		}
		return strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r"), nil
	}
	return "", nil
}

// UnmarshalJSON reads the location of a secret. It refuses a secret that is written in the JSON
// itself, with an error that does not repeat it.
func (s *Secret) UnmarshalJSON(data []byte) error {
	var location struct{ Env, Path string }
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	err := dec.Decode(&location)
	if hasExactlyOne := (location.Env == "") != (location.Path == ""); err != nil || !hasExactlyOne {
		return Errorf(ErrInvalid, `a secret is kept out of the configuration: write {"env": "NAME"} or {"path": "FILE"}`)
	}
	*s = Secret{Env: location.Env, Path: location.Path}
	return nil
}
