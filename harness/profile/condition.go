package profile

import (
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
)

// Condition is a compiled CEL expression over a variable named object.
// It is safe for concurrent use.
type Condition struct {
	source  string
	program cel.Program
}

var conditionEnv = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("object", cel.MapType(cel.StringType, cel.DynType)),
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.ParserExpressionSizeLimit(MaxConditionLength),
		ext.Strings(),
	)
})

// NewCondition compiles a CEL expression that yields a boolean.
func NewCondition(source string) (*Condition, error) {
	env, err := conditionEnv()
	if err != nil {
		return nil, fmt.Errorf("setting up CEL: %w", err)
	}
	source = strings.TrimSpace(source)
	ast, issues := env.Compile(source)
	if problems := issues.Errors(); len(problems) > 0 {
		return nil, fmt.Errorf("the CEL does not compile: %s (column %d)", problems[0].Message, max(problems[0].Location.Column(), 0)+1)
	}
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the CEL yields %s, not true or false", result)
	}
	program, err := env.Program(ast, cel.CostLimit(MaxConditionCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, fmt.Errorf("the CEL does not compile: %w", err)
	}
	return &Condition{source: source, program: program}, nil
}

// Holds evaluates the condition. Reading a field that object lacks is an error.
func (c *Condition) Holds(object map[string]any) (bool, error) {
	result, _, err := c.program.Eval(map[string]any{"object": object})
	if err != nil {
		return false, fmt.Errorf("evaluating the condition: %w", err)
	}
	holds, ok := result.Value().(bool)
	if !ok {
		return false, fmt.Errorf("the condition yields %s, not true or false", result.Type().TypeName())
	}
	return holds, nil
}

// String returns the expression as it was written.
func (c *Condition) String() string { return c.source }
