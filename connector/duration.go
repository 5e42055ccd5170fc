package connector

import "time"

// A Duration is a [time.Duration] that a configuration file writes as text, such as "30s" or "24h".
type Duration time.Duration

// MarshalText formats d as [time.Duration] does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads what [time.ParseDuration] does.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return Errorf(ErrInvalid, `%q is not a duration such as "30s" or "24h"`, text)
	}
	*d = Duration(parsed)
	return nil
}
