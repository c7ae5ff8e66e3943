package trace_test

import (
	"testing"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestTrace(t *testing.T) { testenv.Run(t, "trace") }
