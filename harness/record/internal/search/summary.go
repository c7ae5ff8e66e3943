package search

import "github.com/settle-harness/settle/harness/trace"

const bitsetBits = 18

// bitset is a set of numbers that may claim to hold some that it does not.
type bitset [1 << bitsetBits / 64]uint64

func slot(n uint64) uint64 { return n * 0x9e3779b97f4a7c15 >> (64 - bitsetBits) }

func (b *bitset) add(n uint64)      { b[slot(n)/64] |= 1 << (slot(n) % 64) }
func (b *bitset) has(n uint64) bool { return b[slot(n)/64]&(1<<(slot(n)%64)) != 0 }

// Summary tells, in a fixed space, which texts some others certainly do not hold. The zero value is empty.
type Summary struct {
	// grams holds every run of 4 and of 8 bytes.
	grams bitset
	size  int
}

// Add takes a text in.
func (s *Summary) Add(text string) {
	s.size += len(text)
	var window uint64
	for i := range len(text) {
		window = window<<8 | uint64(text[i])
		s.grams.add(window)
		s.grams.add(uint64(uint32(window)))
	}
}

// Full reports whether more text would make the summary too vague.
func (s *Summary) Full() bool { return s.size >= 1<<bitsetBits }

// MayHold is false only if [Index.Find] would find the entry in none of the texts.
func (s *Summary) MayHold(entry string) bool {
	for end := MinLength; end <= len(entry); end++ {
		last := entry[max(0, end-8):end]
		if !s.holds(last) {
			return false
		}
		if s.holds(last + trace.Ellipsis) {
			return true
		}
	}
	return true
}

func (s *Summary) holds(text string) bool {
	var window uint64
	for i := range len(text) {
		window = window<<8 | uint64(text[i])
		if i >= 3 && !s.grams.has(uint64(uint32(window))) || i >= 7 && !s.grams.has(window) {
			return false
		}
	}
	return true
}
