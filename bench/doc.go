// Package bench measures settle side by side with its peers. It holds only benchmarks, which
// `make bench` runs; docs/performance.md has the method and the figures.
package bench
