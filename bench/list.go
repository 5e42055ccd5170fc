package main

import (
	"os"
)

func (s *suite) listJobs() []job {
	const files = 100_000
	return []job{{name: "List 100,000 files", target: 1.5, prepare: func() (comparison, error) {
		err := s.inputs.folder("many", files, 1000, func(path string, _ int) error { return os.WriteFile(path+".txt", []byte("x"), 0o666) })
		find := &command{"find", []string{s.berth.path("many"), "-type", "f", "-printf", `%p %s %T@\n`}}
		return comparison{
			baselines: []variant{{name: "find", run: find.run}},
			variants: []variant{
				{name: "structs", run: func() error { return s.berth.checkListing("many/**", files) }},
				s.berth.command("ls", "many/**", "--format", "csv").variant(nil, nil),
			},
		}, err
	}}}
}
