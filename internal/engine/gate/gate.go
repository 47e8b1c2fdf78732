// Package gate holds the user's own checks between the nodes of a rollout. It
// does no I/O. A gate that cannot be evaluated is shut.
package gate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxCost bounds the work of one expression on one object, as Kubernetes
// bounds its own CEL.
const maxCost = 1_000_000

// Gate checks either a Node condition or Kubernetes objects.
type Gate struct {
	Name string

	// Condition, if set, must be Wanted on Nodes.
	Condition string
	Wanted    bool

	Objects Selector
	program cel.Program
}

// Selector picks the objects of a gate.
type Selector struct {
	APIVersion, Kind, Namespace, Name, LabelSelector string
}

// Compile gives the gate its expression.
func (g *Gate) Compile(expression string) error {
	env, err := cel.NewEnv(cel.Variable("object", cel.DynType), cel.Variable("node", cel.StringType), cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true))
	if err != nil {
		return fmt.Errorf("set up CEL: %w", err)
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return fmt.Errorf("the expression is wrong at column %d: %s", first.Location.Column()+1, first.Message)
	}
	if result := ast.OutputType(); result != cel.BoolType && result != cel.DynType {
		return fmt.Errorf("the expression gives a %s, not true or false", result)
	}
	if g.program, err = env.Program(ast, cel.CostLimit(maxCost)); err != nil {
		return fmt.Errorf("prepare the expression: %w", err)
	}
	return nil
}

// Check returns why the gate is shut for a Node, or nil if it is open.
func (g *Gate) Check(objects []unstructured.Unstructured, node string) error {
	if len(objects) == 0 {
		return errors.New("no " + g.Objects.Kind + " matches")
	}
	for _, object := range objects {
		name := g.Objects.Kind + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
		result, _, err := g.program.Eval(map[string]any{"object": object.Object, "node": node})
		if err != nil {
			return fmt.Errorf("the expression fails on %s: %w", name, err)
		}
		if open, ok := result.Value().(bool); !ok || !open {
			return fmt.Errorf("the expression is not true for %s", name)
		}
	}
	return nil
}
