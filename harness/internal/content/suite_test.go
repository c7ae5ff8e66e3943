package content

import (
	"testing"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestContent(t *testing.T) { testenv.Run(t, "content") }
