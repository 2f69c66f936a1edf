// Writes a row as the very text that `to_json` makes of its record's `as_json`.
// It comes in pieces. A huge row's JSON is 35 times the size of its text, so the pieces of its long
// lists are functions, which write them when they are called.
#pragma once

#include <charconv>
#include <cmath>
#include <memory>

#include "columns.h"

namespace chaintag {

class JsonWriter {
 public:
  // `owner` keeps alive all that the rows refer to.
  explicit JsonWriter(nb::handle owner = {}) : owner_(owner) {}

  nb::object write(Row& given) {
    huge_ = Items(given.tokens).size() > kLongList ? std::make_shared<Row>(std::move(given)) : nullptr;
    const Row& row = huge_ ? *huge_ : given;
    out_ = "{";
    if (row.is_raw()) put("\"text\": ", row.text, ", ");
    const Items tokens(row.tokens);
    put_list("\"tokens\": [", tokens.size(), [=](JsonWriter& to, Index t) { to.put(tokens[t]); });
    put(", ");
    const size_t first_layer = out_.size();
    put_layer(row.layers[0], row.is_raw(), true);
    const size_t first_layer_size = out_.size() - first_layer;
    if (row.is_raw()) put_pairs(", \"offsets\": [", Items(row.offsets)), put_pairs(", \"sentences\": [", Items(row.sentences));
    if (!row.nbest.is_none()) put_nbest(Items(row.nbest));
    if (row.layers.size() > 1) put_layers(row, first_layer, first_layer_size);
    if (const Items multiwords(row.multiwords); multiwords.size())
      put_list(", \"multiwords\": [", multiwords.size(), [=](JsonWriter& to, Index i) {
        const auto [start, end] = multiwords.pair(i);
        to.put("{\"start\": ", start, ", \"end\": ", end, ", \"form\": ", Items(multiwords[i])[2], "}");
      });
    put("}");
    pieces_.push_back(take_text());
    const std::vector<nb::object> pieces = std::exchange(pieces_, {});
    return untracked(new_tuple(pieces.size(), [&](Index i) { return pieces[i]; }));
  }

 private:
  static constexpr Index kLongList = 20'000;

  nb::object take_text() {
    nb::object text = result_of(PyUnicode_DecodeUTF8(out_.data(), out_.size(), nullptr));
    out_.clear();
    return text;
  }

  // item(writer, i) puts an item.
  template <class Item>
  void put_list(const char* opening, Index size, const Item& item) {
    put(opening);
    if (!huge_ || size <= kLongList) {
      put_items(0, size, item);
    } else {
      pieces_.push_back(take_text());
      for (Index first = 0; first < size; first += kLongList)
        pieces_.push_back(nb::cpp_function([=, row = huge_, owner = nb::borrow(owner_)] {
          JsonWriter later;
          later.put_items(first, std::min(first + kLongList, size), item);
          return later.take_text();
        }));
    }
    put("]");
  }

  template <class Item>
  void put_items(Index first, Index end, const Item& item) {
    for (Index i = first; i < end; ++i) {
      if (i) put(", ");
      item(*this, i);
    }
  }

  // A record's own fields have `entities` even for plain tags.
  void put_layer(const RowLayer& layer, bool is_raw, bool has_entities) {
    put_list("\"tags\": [", layer.tags.size(), [&layer](JsonWriter& to, Index t) { to.put(layer.tag(t)); });
    put_list(", \"confidences\": [", layer.tags.size(), [&layer](JsonWriter& to, Index t) { to.put(double(layer.confidences[t])); });
    if (has_entities)
      put_list(", \"entities\": [", layer.entities.size(), [&layer, is_raw](JsonWriter& to, Index i) { to.put_entity(layer.entities[i], is_raw); });
  }

  // A first layer of spans is the same text as the record's own fields, which are at this place in a row of one piece.
  void put_layers(const Row& row, size_t place, size_t size) {
    const char* separator = ", \"layers\": {";
    for (const RowLayer& layer : row.layers) {
      put(separator, layer.name, ": {");
      const bool has_entities = layer.marks_spans;
      if (&layer == &row.layers[0] && has_entities && !huge_) out_.append(out_, place, size);
      else put_layer(layer, row.is_raw(), has_entities);
      put("}");
      separator = ", ";
    }
    put("}");
  }

  void put_nbest(const Items& paths) {
    put_list(", \"nbest\": [", paths.size(), [=](JsonWriter& to, Index i) {
      const Items tags(nb::object(paths[i].attr("tags")));
      to.put_list("{\"tags\": [", tags.size(), [=](JsonWriter& inner, Index t) { inner.put(tags[t]); });
      to.put(", \"probability\": ", nb::cast<double>(paths[i].attr("probability")), "}");
    });
  }

  void put_pairs(const char* opening, const Items& pairs) {
    put_list(opening, pairs.size(), [=](JsonWriter& to, Index i) {
      const auto [first, second] = pairs.pair(i);
      to.put("[", first, ", ", second, "]");
    });
  }

  void put_entity(const FoundEntity& found, bool is_raw) {
    put("{\"type\": ", found.type, ", \"text\": ", nb::handle(found.text), ", \"start\": ", found.start, ", \"end\": ", found.end,
        ", \"confidence\": ", found.confidence);
    if (is_raw) put(", \"start_char\": ", found.start_char, ", \"end_char\": ", found.end_char);
    put("}");
  }

  template <class... Values>
  void put(Values... values) {
    (put_one(values), ...);
  }

  // A character at a time, since that needs no call.
  CHAINTAG_INLINE void put_one(const char* literal) {
    while (*literal) out_ += *literal++;
  }

  void put_one(Index number) {
    char digits[24];
    out_.append(digits, std::to_chars(digits, digits + sizeof digits, number).ptr);
  }

  void put_one(double number) {
    if (!std::isfinite(number)) return put("null");
    if (number == 1) return put("1.0");
#if defined(__cpp_lib_to_chars)
    // The same digits as Python's, several times sooner. Outside this range Python has another layout.
    if (char digits[32]; number >= 1e-4 && number < 1) {
      out_.append(digits, std::to_chars(digits, digits + sizeof digits, number, std::chars_format::fixed).ptr);
      return;
    }
#endif
    put(nb::repr(nb::float_(number)).c_str());
  }

  void put_one(nb::handle text) {
    const CodePoints codes(text);
    out_ += '"';
    for (Index i = 0; i < codes.size(); ++i) {
      const char32_t c = codes[i];
      if (c >= ' ' && c <= '~' && c != '"' && c != '\\') out_ += char(c);
      else if (const size_t at = std::u32string_view(U"\"\\\b\f\n\r\t").find(c); at != std::string::npos) out_ += {'\\', "\"\\bfnrt"[at]};
      else if (is_unsafe(c)) put_escape(c);
      else put_utf8(c);
    }
    out_ += '"';
  }

  // What a terminal would obey, or UTF-8 cannot hold.
  static bool is_unsafe(char32_t c) {
    return c < 0xA0 || (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069) || (c >= 0xD800 && c <= 0xDFFF);
  }

  void put_escape(char32_t c) {
    out_ += "\\u";
    for (int shift = 12; shift >= 0; shift -= 4) out_ += "0123456789abcdef"[c >> shift & 15];
  }

  void put_utf8(char32_t c) {
    const int following = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    out_ += char(0xFF80 >> following | c >> 6 * following);
    for (int i = following - 1; i >= 0; --i) out_ += char(0x80 | (c >> 6 * i & 0x3F));
  }

  nb::handle owner_;
  std::shared_ptr<const Row> huge_;  // the row at hand, if it is one
  std::string out_;
  std::vector<nb::object> pieces_;
};

}  // namespace chaintag
