// SPDX-License-Identifier: GPL-2.0
// One thread waits for a lock that another holds while it sleeps.
#include <chrono>
#include <mutex>
#include <thread>

namespace shop
{
std::mutex cart_lock;

__attribute__((noipa)) void add_item()
{
	std::lock_guard<std::mutex> held(cart_lock);
}
} // namespace shop

int main()
{
	std::unique_lock<std::mutex> held(shop::cart_lock);
	std::thread buyer(shop::add_item);

	std::this_thread::sleep_for(std::chrono::seconds(1));
	held.unlock();
	buyer.join();
}
