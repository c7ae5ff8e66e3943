package testenv

import "go.uber.org/goleak"

// GinkgoGoroutines has goleak ignore what Ginkgo itself leaves running.
func GinkgoGoroutines() []goleak.Option {
	return []goleak.Option{
		goleak.IgnoreAnyFunction("github.com/onsi/ginkgo/v2/internal/interrupt_handler.(*InterruptHandler).registerForInterrupts.func2"),
		goleak.IgnoreAnyFunction("github.com/onsi/ginkgo/v2/internal.RegisterForProgressSignal.func1"),
	}
}
