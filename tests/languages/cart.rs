// SPDX-License-Identifier: GPL-2.0
// One thread waits for a lock that another holds while it sleeps.
use std::{sync::Mutex, thread, time::Duration};

static CART_LOCK: Mutex<u32> = Mutex::new(0);

#[inline(never)]
fn add_item() {
    *CART_LOCK.lock().unwrap() += 1;
}

fn main() {
    let held = CART_LOCK.lock().unwrap();
    let buyer = thread::spawn(add_item);

    thread::sleep(Duration::from_secs(1));
    drop(held);
    buyer.join().unwrap();
}
