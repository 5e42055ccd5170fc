package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/berthdata/berth/effects"
)

// savePlan writes a plan as JSON. It replaces an earlier plan, but refuses to replace any other file.
func savePlan(path string, plan *effects.Plan) error {
	_, loadErr := loadPlan(path)
	holdsPlan := loadErr == nil
	err := writeAtomically(path, holdsPlan, func(w io.Writer) error { return writeJSON(w, plan) })
	if errors.Is(err, errAlreadyExists) {
		return fmt.Errorf("%w, and is not a plan; give --plan another name", err)
	}
	return err
}

// loadPlan reads a saved plan. It refuses unknown keys, so that no other JSON file is taken for a plan.
func loadPlan(path string) (*effects.Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data json.RawMessage
	if err := json.NewDecoder(file).Decode(&data); err != nil {
		return nil, fmt.Errorf("%s is not a plan: %w", path, err)
	}
	type itemFields effects.Item // This drops Item's UnmarshalJSON method, which ignores unknown keys.
	type planFields struct {
		effects.Plan
		Items []itemFields `json:"items"`
	}
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	var plan effects.Plan
	if err := cmp.Or(strict.Decode(new(planFields)), json.Unmarshal(data, &plan)); err != nil {
		return nil, fmt.Errorf("%s is not a plan: %w", path, err)
	}
	if plan.ID == "" || len(plan.Items) == 0 {
		return nil, fmt.Errorf("%s is not a plan: it has no ID or no items", path)
	}
	return &plan, nil
}

func writeJSON[T any](w io.Writer, value T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}
