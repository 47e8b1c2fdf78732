package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/google/renameio/v2"

	"lemnos.dev/lemnos/internal/engine/plan"
)

// maxPlanSize is far above the plan of a 10,000-node upgrade.
const maxPlanSize = 256 << 20

// savePlan writes a plan, if a file was named, as `plan -o json` prints it.
func savePlan(path string, p *plan.Plan) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(p, "", "  ")
	if err == nil {
		err = renameio.WriteFile(path, append(text, '\n'), 0o644)
	}
	if err != nil {
		return fmt.Errorf("save the plan: %w", err)
	}
	return nil
}

// loadPlan reads a saved plan. Only its digest and options are used: the steps
// are planned again, so an edited file cannot get past a gate.
func loadPlan(path string) (*plan.Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	defer file.Close()

	var p plan.Plan
	switch err := json.NewDecoder(io.LimitReader(file, maxPlanSize)).Decode(&p); {
	case p.Format > plan.Format:
		return nil, fmt.Errorf("%s is a plan of format %d, and this release reads format %d", path, p.Format, plan.Format)
	case err != nil:
		return nil, fmt.Errorf("%s is not a plan from `lemnos plan --out`: %w", path, err)
	case p.Format == 0 || p.Digest == "" || p.Options.Request != plan.Request{}:
		return nil, fmt.Errorf("%s is not a plan from `lemnos plan --out`", path)
	}
	return &p, nil
}
