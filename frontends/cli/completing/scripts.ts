/**
 * The scripts run `forks __complete WORD...`, with the word under the cursor last. It prints one
 * candidate a line, perhaps with a tab and a description, or else the one line `:files`.
 */
export const COMPLETE = '__complete';
export const FILES = ':files';

export const SCRIPTS = {
  bash: `# Completion of forks for bash
_forks() {
  local word description
  COMPREPLY=()
  while IFS=$'\\t' read -r word description; do
    [[ $word == ${FILES} ]] && return
    COMPREPLY+=("$word")
  done < <(command forks ${COMPLETE} "\${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
  compopt +o default 2>/dev/null
  return 0
}
complete -o default -F _forks forks
`,
  zsh: `#compdef forks
_forks() {
  local -a candidates
  candidates=(\${(f)"$(command forks ${COMPLETE} "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  compset -P '--[^=]#='
  if [[ $candidates[1] == ${FILES} ]]; then
    _files
  else
    candidates=("\${(@)candidates/$'\\t'/:}")
    _describe forks candidates
  fi
}
if [[ $funcstack[1] == _forks ]]; then
  _forks "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _forks forks
fi
`,
};
