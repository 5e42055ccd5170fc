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

// savePlan replaces an earlier plan, but no other file.
func savePlan(path string, plan *effects.Plan) error {
	_, notPlan := loadPlan(path)
	err := writeAtomically(path, notPlan == nil, func(w io.Writer) error { return writeJSON(w, plan) })
	if errors.Is(err, errTaken) {
		return fmt.Errorf("%w, and is not a plan", err)
	}
	return err
}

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
	type itemFields effects.Item // It lacks UnmarshalJSON, which would let unknown keys pass.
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
