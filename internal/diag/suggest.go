package diag

import "strings"

const longestWord = 64

// Closest returns the candidate that word is most likely a misspelling of, and
// false if none is near enough. Among equals, the first wins.
func Closest(word string, candidates []string) (string, bool) {
	if len(word) > longestWord {
		return "", false
	}
	best, limit := "", len(word)/4+2
	for _, c := range candidates {
		if d := Distance(word, c); d < limit {
			best, limit = c, d
		}
	}
	return best, best != ""
}

// Distance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b, whatever their case.
func Distance(a, b string) int {
	if len(a) > longestWord {
		return len(a)
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		d[i][0] = i
	}
	for j := range d[0] {
		d[0][j] = j
	}
	for i := 1; i <= len(a); i++ {
		for j := 1; j <= len(b); j++ {
			substitution := d[i-1][j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			d[i][j] = min(d[i-1][j]+1, d[i][j-1]+1, substitution)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
