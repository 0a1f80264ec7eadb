package uuidcase

import "testing"

func TestIsUpper(t *testing.T) {
	for id, want := range map[string]bool{
		"123E4567-E89B-12D3-A456-426614174000": true,
		"123e4567-e89b-12d3-a456-42661417400F": true,
		"123E4567E89B12D3A456426614174000":     true,
		"123e4567-e89b-12d3-a456-426614174000": false,
		"12345678-1234-1234-1234-123456789012": false,
		"123E4567-E89B-12D3-A456-42661417400G": false,
		"123E4567-E89B-12D3-A456426614174-000": false,
		"ABC":                                  false,
	} {
		if IsUpper(id) != want || IsUpper([]byte(id)) != want {
			t.Errorf("%s: want %v", id, want)
		}
	}
}
