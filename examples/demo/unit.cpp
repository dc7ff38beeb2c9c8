// Costs g++ a few seconds and a few hundred MiB, as ordinary template-heavy code does.
#include <future>
#include <map>
#include <regex>
#include <string>

std::map<std::string, int> count_words(const std::string &text)
{
    std::map<std::string, int> counts;
    const std::regex word("[a-z]+");
    std::async(std::launch::deferred, [&] {
        for (std::sregex_iterator it(text.begin(), text.end(), word), end; it != end; ++it)
            counts[it->str()]++;
    }).wait();
    return counts;
}
