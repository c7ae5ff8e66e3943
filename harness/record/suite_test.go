package record

import (
	"testing"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestRecord(t *testing.T) { testenv.Run(t, "record") }
