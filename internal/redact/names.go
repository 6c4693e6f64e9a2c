package redact

import (
	"regexp"
	"strings"
)

var (
	wordBreak  = regexp.MustCompile(`([a-z0-9])([A-Z])|[^A-Za-z0-9]+`)
	secretWord = regexp.MustCompile(`secret|token|passw|passphrase|credential|cookie|auth|(keys?|pass|pwd|_pw|_salt|_sig)\d*_`)
	lookalike  = regexp.MustCompile(`(public|routing|partition|idempotency|primary|foreign|sort|cache)_key|max_tokens|author(s|ity)?_|askpass|bypass|monkey|^_+no_.*`)
	// aboutASecret ends a name such as KEY_FILE or TOKEN_TTL.
	aboutASecret = regexp.MustCompile(`_(file|path|dir|sock|stdin|url|uri|host|port|region|name|user|username|mode|type|method|scheme|algorithm|provider|header|prefix|enabled|ttl|timeout|expiry|seconds|size|length|count|limit|rate)_+$`)

	wordOrNumber = regexp.MustCompile(`^([A-Za-z][a-z]*|[A-Z]+|[\d.]+[A-Za-z/%]{0,3})$`)
)

// IsSecretName says whether a key, header, flag, parameter or variable is named as one that holds a secret.
func IsSecretName(name string) bool {
	if name == "PWD" || name == "OLDPWD" {
		return false
	}
	words := "_" + strings.ToLower(wordBreak.ReplaceAllString(name, "${1}_${2}")) + "_"
	return secretWord.MatchString(lookalike.ReplaceAllString(words, "_")) && !aboutASecret.MatchString(words)
}

// isOrdinary says whether a value, such as postgres or 3600, is likely to turn up in a text by chance.
func isOrdinary(value string) bool { return len(value) <= 8 && wordOrNumber.MatchString(value) }
