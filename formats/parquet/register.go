package parquet

import "github.com/berthdata/berth/formats"

func init() {
	formats.Register(formats.Definition{
		Name: "parquet", Extensions: []string{".parquet", ".pq"}, Codec: Format{}, Editable: true,
		OptionKeys:   []string{"compression"},
		CheckOptions: func(options formats.Options) error { return checkCompression(options.Compression) },
	})
}
