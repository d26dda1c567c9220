# shellcheck shell=bash disable=SC2154

# Offer completions of $2, given a kind of value followed by any fixed words in $1.
_qplot_offer() {
    local kind words action=()
    read -r kind words <<<"$1"
    case $kind in
    file) action=(-f) ;;
    directory) action=(-d) ;;
    program) action=(-c -f) ;;
    esac
    if ((${#action[@]})); then compopt -o filenames 2>/dev/null; fi
    mapfile -t COMPREPLY < <(compgen "${action[@]}" -W "$words" -- "$2")
}

_qplot() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} i
    if ((COMP_CWORD == 1)) || [[ ! ${_qplot_words["$command options"]-} ]]; then
        command=${_qplot_words[default]}
    fi
    local operands=${_qplot_words["$command operands"]}

    # bash parts --option=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            ((i == COMP_CWORD - 1)) || operands="file"
            _qplot_offer "$operands" "$word"
            return
        fi
    done

    if [[ $previous == -* && ${_qplot_words["$command $previous"]-} ]]; then
        _qplot_offer "${_qplot_words["$command $previous"]}" "$word"
    elif [[ $word == -* ]]; then
        ((COMP_CWORD == 1)) && i=--version || i=
        _qplot_offer "nothing $i ${_qplot_words["$command options"]}" "$word"
    elif ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _qplot_offer "$operands ${_qplot_words[commands]}" "$word"
    else
        _qplot_offer "$operands" "$word"
    fi
}
complete -F _qplot qplot
