package bucket

import (
	"cmp"

	"github.com/berthdata/berth/connector"
	"github.com/berthdata/berth/connector/outbox"
)

// Register makes a kind of bucket available to [connector.Load]. fields must return pointers to the two fields
// of a Config that Load fills in: the connection's name, and the directory for plans, which defaults to one
// beside the configuration file.
func Register[Config any, C connector.Connector](kind string, open func(Config) (C, error), fields func(*Config) (name, plans *string)) {
	connector.Register(kind, func(s connector.Settings) (connector.Connector, error) {
		var config Config
		if err := s.Decode(&config); err != nil {
			return nil, err
		}
		name, plans := fields(&config)
		*name, *plans = s.Name, cmp.Or(s.Path(*plans), outbox.DefaultDir(s))
		return open(config)
	})
}
