package proxy

import (
	"testing"

	"github.com/settle-harness/settle/internal/testenv"
)

func TestProxy(t *testing.T) { testenv.Run(t, "proxy") }
