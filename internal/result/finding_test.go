package result

import "testing"

func TestFinding(t *testing.T) {
	for line, want := range map[string]bool{
		"==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010":                     true,
		"\x1b[1m\x1b[31m==7==ERROR: LeakSanitizer: detected memory leaks":                                 true,
		"WARNING: ThreadSanitizer: data race (pid=7)":                                                     true,
		"==7==WARNING: MemorySanitizer: use-of-uninitialized-value":                                       true,
		"a.c:9:18: runtime error: signed integer overflow":                                                true,
		"\x1b[1ma.c:9:18:\x1b[1m\x1b[31m runtime error: \x1b[1m\x1b[0m\x1b[1mload of null pointer":        true,
		"==7== Invalid write of size 4":                                                                   true,
		"==7== 40 bytes in 1 blocks are definitely lost in loss record 1 of 1":                            true,
		"==7== ERROR SUMMARY: 2 errors from 2 contexts (suppressed: 0 from 0)":                            true,
		"========= Invalid __global__ read of size 4 bytes":                                               true,
		"==7== ERROR SUMMARY: 0 errors from 0 contexts (suppressed: 0 from 0)":                            false,
		"==7==    definitely lost: 0 bytes in 0 blocks":                                                   false,
		"==7==     Valgrind's memory management: out of memory:":                                          false,
		"==7==ERROR: AddressSanitizer: out of memory: allocator is trying to allocate 0xff00000000 bytes": false,
		"==7==ERROR: AddressSanitizer: allocator is out of memory trying to allocate 0x10 bytes":          false,
		"==7==ERROR: AddressSanitizer: specified RSS limit exceeded, currently set to soft_rss_limit_mb":  false,
		"==7==ERROR: AddressSanitizer failed to allocate 0x1000 (4096) bytes of LargeMmapAllocator":       false,
		"SUMMARY: AddressSanitizer: out-of-memory a.c:3 in malloc":                                        false,
		"panic: runtime error: index out of range":                                                        false,
		"CUDA runtime error: out of memory":                                                               false,
	} {
		if got := Finding("before\n" + line + "\nafter\n"); (got != "") != want {
			t.Errorf("Finding(%q) = %q", line, got)
		}
	}
}

func TestAMessageHasASanitizersFindingWithoutItsRegisters(t *testing.T) {
	for finding, want := range map[string]string{
		"==7==ERROR: AddressSanitizer: SEGV on unknown address 0x00 (pc 0x55 bp 0x0f sp 0x7f T0)":      "ERROR: AddressSanitizer: SEGV on unknown address 0x00",
		"==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60 at pc 0x55 bp 0x7f sp 0x7f": "ERROR: AddressSanitizer: heap-use-after-free on address 0x60",
		"WARNING: ThreadSanitizer: data race (pid=7)":                                                  "WARNING: ThreadSanitizer: data race",
	} {
		a := Attempt{Status: Failed, Message: KindFailed}
		if a.Explain(finding, Assertion{}); a.Message != want || !a.HasFinding() {
			t.Errorf("%q became %q, which is a finding: %v", finding, a.Message, a.HasFinding())
		}
	}
}
