package watch

import (
	"testing"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestWatch(t *testing.T) { testenv.Run(t, "watch") }
