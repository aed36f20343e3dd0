// Each script asks acb itself what may come next, so it never goes out of date. With no answer, it offers files.
export const SCRIPTS: Readonly<Record<string, string>> = {
  bash: `_acb() {
  # From the line, since bash's own list of words splits an id at its colon.
  local line=\${COMP_LINE:0:COMP_POINT} words word
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=('')
  local typed=\${words[\${#words[@]}-1]}
  local kept=\${typed%"\${typed##*:}"}
  [[ $COMP_WORDBREAKS == *:* ]] || kept=
  COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("\${word#"$kept"}"); done < <(acb completion bash -- "\${words[@]:1}" 2>/dev/null)
}
complete -o default -F _acb acb`,
  zsh: `#compdef acb
_acb() {
  local -a found=(\${(f)"$(acb completion zsh -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _acb ]]; then _acb; else compdef _acb acb; fi`,
  fish: `function __acb
    set -l typed (commandline -ct)
    set -l before (commandline -opc)
    set -e before[1]
    set -l found (acb completion fish -- $before "$typed" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$typed"
    end
end
complete -c acb -f -a '(__acb)'`,
};
